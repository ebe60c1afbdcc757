cimport cython

@cython.final
cdef class Matcher:
    cdef object _pattern, _root, _accept
    cdef dict _bound, _nodes
    cdef Py_ssize_t _furthest
    cdef tuple _reason

    cdef bint _fit(self, tuple goals) except -1
    cdef bint _bind(self, variable, value, reader, tuple rest) except -1
    @cython.locals(mark=Py_ssize_t, slot=Py_ssize_t, goals=tuple, terms=tuple)
    cdef bint _fit_node(self, call, node, tuple rest) except -1
    @cython.locals(count=Py_ssize_t)
    cdef _orders(self, call, node, inputs)
    cdef bint _fit_numbers(self, wanted, value, reader) except -1
