cimport cython

from fastonnx.shape_inference._engine.scope cimport InferredBody

@cython.final
cdef class TypeAnnotator:
    cdef readonly object engine
    cdef InferredBody _root
    cdef readonly bint formulas
    cdef dict _spellings, _texts, _encoded

    cpdef own_text(self, dim)
    cpdef encode(self, known)
    @cython.locals(pending=list, scope=InferredBody)
    cpdef write(self)
    @cython.locals(revisions=dict, position=Py_ssize_t)
    cdef _revise(self, InferredBody scope, str field, list entries, set described)
    @cython.locals(skipped=Py_ssize_t, types=dict)
    cdef _describe_others(self, InferredBody scope, set described)
