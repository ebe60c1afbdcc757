cimport cython

from fastonnx._wire cimport primitives
cimport fastonnx.graph._links as links
from fastonnx.graph._state cimport GraphLinks, NodeLinks, ValueLinks

@cython.final
cdef class Repeater:
    cdef set _names
    cdef list _hidden

    @cython.locals(value=ValueLinks, source=ValueLinks, node=NodeLinks, values=list, inputs=tuple)
    cpdef add(self, GraphLinks graph, NodeLinks like, tuple operands, as_value)
    cdef _hide(self, tuple containers)
