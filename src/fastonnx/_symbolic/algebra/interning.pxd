cimport cython

from fastonnx._wire cimport primitives

@cython.final
cdef class Interner:
    cdef dict _references
    cdef Py_ssize_t _purge_at
    cdef object _lock

    cpdef get(self, key)
    cpdef setdefault(self, key, first)
    cdef _purge(self)
