cimport cython

cimport fastonnx._proto._assigning as assigning
cimport fastonnx._proto._contents as contents
cimport fastonnx._proto._records as records
cimport fastonnx._proto._state as state
from fastonnx._proto._state cimport Elements, Record
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives

cdef class Repeated(Elements):
    cdef _all(self)
    cdef _change(self)
    cdef int _adopt(self, items) except -1
    @cython.locals(child=Record)
    cdef _admit(self, value)

@cython.final
cdef class RepeatedScalars(Repeated):
    pass

@cython.final
cdef class RepeatedMessages(Repeated):
    pass

@cython.final
cdef class _FewIterator:
    cdef Elements _elements
    cdef Py_ssize_t _position

@cython.locals(iterator=_FewIterator)
cdef _FewIterator _iterate_few(Elements elements)
