cimport cython

cdef class ValueWriter:
    cdef readonly bint documentation
    cdef int _depth
    cdef list _set_aside
    cdef bint _type_is_exact

    @cython.locals(text=str)
    cpdef str quoted(self, value)
    cpdef str name(self, value)
    cdef str names(self, tuple values)

@cython.locals(character=Py_UCS4)
cdef bint _is_word(str text) except -1
