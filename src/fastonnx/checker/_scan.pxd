cimport cython

cimport fastonnx._proto._records as records
from fastonnx._proto._records cimport Record, mask_t
from fastonnx._proto._scanning cimport Projection
from fastonnx._wire.layout cimport Field
from fastonnx._wire.reader cimport Cursor

cdef Projection _NODE, _ATTRIBUTE, _TENSOR
cdef Field _NODE_ATTRIBUTES, _ATTRIBUTE_TENSOR, _SEGMENT
cdef list _DATA
cdef mask_t _NESTED

@cython.final
cdef class _Elements:
    cdef Field _field
    cdef Cursor _cursor
    cdef object _live

    @cython.locals(field=Field)
    cdef _open(self, Record parent)
    @cython.locals(cursor=Cursor)
    cdef Record take(self)

@cython.locals(nodes=_Elements, node=Record, position=Py_ssize_t, inputs=tuple, outputs=tuple, key=tuple, form=tuple)
cpdef scan_nodes(body, dict visible, set sound, scope)
@cython.locals(tensors=_Elements, tensor=Record, names=list, row=tuple, form=tuple)
cpdef list scan_initializers(graph, set sound, inspect)
cdef _arity(tuple names)
@cython.locals(forms=list, attributes=list, attribute=Record, tensor=Record, filled=mask_t)
cdef tuple _attribute_forms(Record node)
@cython.locals(filled=mask_t, form=list, field=Field)
cdef tuple _tensor_form(Record tensor, tuple row)
@cython.locals(mask=mask_t, field=Field)
cdef mask_t _filled(Record record) except 0xFFFFFFFF
