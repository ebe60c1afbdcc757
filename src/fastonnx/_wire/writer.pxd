cimport cython
from libc.stdint cimport int64_t, uint64_t

cimport fastonnx._wire.buffer as buffers
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives
from fastonnx._wire.buffer cimport Blob, Buffer
from fastonnx._wire.primitives cimport address_t

@cython.final
cdef class WireWriter:
    cdef bytearray _scratch
    cdef address_t _data
    cdef Py_ssize_t _capacity, _used, _shared_bytes
    cdef list _shared, _places

    cpdef Py_ssize_t size(self) noexcept
    cdef inline int _reserve(self, Py_ssize_t count) except -1
    cdef int _grow(self, Py_ssize_t count) except -1
    cdef inline Py_ssize_t _varint_at(self, Py_ssize_t position, uint64_t bits) noexcept
    cpdef int put_varint(self, uint64_t bits) except -1
    @cython.locals(data=address_t, used=Py_ssize_t, offset=int)
    cdef int put_fixed(self, uint64_t bits, int width) except -1
    cdef int put_span(self, Buffer buffer, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int put_blob(self, Blob blob) except -1
    @cython.locals(length=Py_ssize_t)
    cdef int put_raw(self, bytes raw) except -1
    cdef int put_header(self, int number, Py_ssize_t length) except -1
    cdef int put_integer(self, int number, int64_t value) except -1
    cdef int put_float(self, int number, double value) except -1
    @cython.locals(length=Py_ssize_t)
    cdef int put_string(self, int number, value) except -1
    cdef Py_ssize_t begin(self, int number) except -1
    @cython.locals(length=Py_ssize_t, first=Py_ssize_t, extra=int, index=Py_ssize_t)
    cdef int end(self, Py_ssize_t mark) except -1
    cpdef list pieces(self)
    cpdef bytes joined(self)
