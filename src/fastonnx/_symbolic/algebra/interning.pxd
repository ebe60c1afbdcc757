cimport cython

@cython.final
cdef class Interner:
    cdef dict _objects
    cdef Py_ssize_t _purge_at
    cdef bint _purging
    cdef object _lock

    cpdef get(self, key)
    cpdef setdefault(self, key, first)
    @cython.locals(counts=list)
    cdef _purge(self)
