cimport cython

cimport fastonnx._proto._assigning as assigning
cimport fastonnx._proto._contents as contents
cimport fastonnx._proto._records as records
cimport fastonnx._proto._state as state
from fastonnx._proto._state cimport Elements, Record
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives
from fastonnx._wire.layout cimport Field

cdef _change(Elements elements)
cdef int adopt(Elements elements, items) except -1
@cython.locals(field=Field, child=Record)
cdef _admit(Elements elements, value)

# A C method would add a pointer to each instance, and put it in the next size of allocation.
cdef class Repeated(Elements):
    pass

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
