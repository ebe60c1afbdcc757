cimport cython

cimport fastonnx._proto._records as records
from fastonnx._proto._state cimport Record, mask_t
from fastonnx._proto._scanning cimport Projection
cimport fastonnx._wire.buffer as buffers
from fastonnx._wire cimport primitives
from fastonnx._wire.layout cimport Field
from fastonnx._wire.reader cimport Cursor

cdef Projection _NODE, _ATTRIBUTE, _TENSOR
cdef Field _INPUT, _OUTPUT, _NODE_ATTRIBUTES, _ATTRIBUTE_TENSOR, _ATTRIBUTE_GRAPH, _SEGMENT
cdef list _DATA
cdef tuple _NOT_PLAIN
cdef mask_t _SIGNATURE, _NESTED

@cython.final
cdef class _Elements:
    cdef Field _field
    cdef Cursor _cursor
    cdef object _live

    @cython.locals(field=Field)
    cdef _open(self, Record parent)
    @cython.locals(cursor=Cursor)
    cdef Record take(self)

@cython.locals(nodes=_Elements, node=Record, position=Py_ssize_t)
cpdef scan_nodes(body, dict visible, set sound, scope)
@cython.locals(cursor=Cursor, inputs=Py_ssize_t, start=Py_ssize_t, stop=Py_ssize_t)
cdef tuple _glance(Record node, dict visible)
@cython.locals(inputs=tuple, outputs=tuple, is_sound=bint)
cdef bint _study(Record node, Py_ssize_t position, dict visible, set sound, scope) except -1
@cython.locals(tensors=_Elements, tensor=Record, names=list, row=tuple, form=tuple)
cpdef list scan_initializers(graph, set sound, inspect)
cdef _arity(tuple names)
@cython.locals(forms=list, attributes=list, index=Py_ssize_t, attribute=Record, tensor=Record, filled=mask_t)
cdef tuple _attribute_forms(Record node, list subgraphs)
@cython.locals(filled=mask_t, form=list, field=Field)
cdef tuple _tensor_form(Record tensor, tuple row)
@cython.locals(mask=mask_t, field=Field)
cdef mask_t _filled(Record record) except 0xFFFFFFFF
