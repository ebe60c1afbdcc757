cimport cython

cdef class NameSource:
    cdef set _taken
    cdef dict _last_suffix

    @cython.locals(suffix=Py_ssize_t)
    cpdef fresh(self, hint)
