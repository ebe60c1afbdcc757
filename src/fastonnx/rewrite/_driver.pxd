cimport cython

@cython.final
cdef class Driver:
    cdef list _rules, _erased, _edited, _released
    cdef object _counts, _where
    cdef Py_ssize_t _height
    cdef set _inner_ops, _known, _roots
    cdef dict _candidates, _pending, _lineages

    cdef list _rules_for(self, node)
    cdef _visit(self, node)
    @cython.locals(lineages=dict, changed=list)
    cdef _follow_edits(self, rule, root)
    @cython.locals(reached=dict, queue=list)
    cdef _push_with_readers(self, list changed)
    cdef bint _is_in_scope(self, graph) except -1
