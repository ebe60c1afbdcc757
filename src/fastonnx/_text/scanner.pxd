cimport cython

from fastonnx._wire cimport primitives
from fastonnx._wire.primitives cimport address_t
from fastonnx._wire.writer cimport WireWriter

cdef Py_ssize_t _LONGEST_REMEMBERED

@cython.locals(out=WireWriter)
cpdef bytes integer_field(int number, value)
@cython.locals(out=WireWriter)
cpdef bytes bytes_field(int number, bytes payload)
cdef bint _is_digit(int code) noexcept
cdef bint _starts_word(int code) noexcept
cdef bint continues_literal(int code) noexcept

@cython.final
cdef class Scanner:
    cdef readonly bytes data
    cdef readonly Py_ssize_t position, stop
    cdef address_t _codes
    cdef bint _notes

    @cython.locals(code=int)
    cdef inline int code_at(self, Py_ssize_t position) noexcept
    @cython.locals(at=Py_ssize_t, code=int)
    cpdef int peek(self) except -2
    @cython.locals(at=Py_ssize_t)
    cpdef skip_line(self)
    cpdef bint take(self, int code) except -1
    @cython.locals(index=Py_ssize_t)
    cpdef bint take_text(self, bytes token) except -1
    cpdef expect(self, int code, str expected)
    cpdef advance(self, Py_ssize_t count)
    cpdef rewind(self, Py_ssize_t position)
    @cython.locals(start=Py_ssize_t, at=Py_ssize_t, seen=int, word=bytes)
    cpdef bytes word(self)
    @cython.locals(start=Py_ssize_t, at=Py_ssize_t)
    cpdef bytes literal(self)
    @cython.locals(quote=int, start=Py_ssize_t, at=Py_ssize_t)
    cpdef bytes quoted(self)
    @cython.locals(text=bytes)
    cpdef bytes name(self)
    @cython.locals(names=list, name=bytes)
    cpdef list names(self)
    @cython.locals(at=Py_ssize_t, stop=Py_ssize_t)
    cpdef bytes through(self, int code)
