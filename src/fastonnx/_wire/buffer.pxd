cimport cython
from fastonnx._wire cimport primitives
from fastonnx._wire.primitives cimport address_t

cdef Py_ssize_t LARGE

@cython.no_gc
cdef class Buffer:
    cdef address_t data
    cdef address_t whole
    cdef readonly Py_ssize_t size
    cdef readonly object owner
    cdef public object origin

@cython.final
cdef class Blob:
    cdef readonly Buffer buffer
    cdef readonly Py_ssize_t start
    cdef readonly Py_ssize_t stop

    cpdef bint same_as(self, Blob other) except -1

cdef address_t address_for(Buffer buffer, Py_ssize_t length) except? NULL
