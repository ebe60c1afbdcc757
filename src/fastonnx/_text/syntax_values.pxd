cimport cython

from fastonnx._text.scanner cimport Scanner

cdef class ValueReader:
    cdef readonly Scanner text
    cdef int _depth
    cdef dict _types

    cpdef bytes name(self, str expected)
    @cython.locals(text=Scanner)
    cpdef note(self, cls)
    @cython.locals(text=Scanner, start=Py_ssize_t, word=bytes, shape=bytes)
    cpdef type(self)
    cdef bytes _numbers(self, element)
