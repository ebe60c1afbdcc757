cimport cython

cimport fastonnx._proto._codec as codec
cimport fastonnx._proto._records as records
from fastonnx._proto._state cimport Record, mask_t
cimport fastonnx._wire.buffer as buffers
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives, reader
from fastonnx._wire.layout cimport Field, Layout
from fastonnx._wire.reader cimport Cursor
from fastonnx._wire.writer cimport WireWriter
cimport fastonnx.checker._encoding as encoding

cdef int _NOTHING, _VALUE, _AMOUNT, _FORM, _SUBGRAPH, _UNIQUE, _END, _NODE_DEPTH
cdef Py_ssize_t _MOST_SIGNATURES
cdef mask_t _SIGNED
cdef object _FAULTY
cdef dict _KEPT
cdef Field _INPUT, _OUTPUT, _ATTRIBUTES, _HELD_GRAPH
cdef Field _GRAPH_NAME, _GRAPH_NODES, _GRAPH_INPUTS, _GRAPH_OUTPUTS, _VALUE_INFOS, _INITIALIZERS, _SPARSE_INITIALIZERS

@cython.final
cdef class _Elements:
    cdef Field _field
    cdef Cursor _cursor
    cdef object _live

    cdef _Elements _open(self, Record parent, Field field)
    @cython.locals(cursor=Cursor)
    cdef Record take(self)

@cython.final
cdef class SoundForms:
    cdef readonly set tensors, value_infos, named_values, complete_values
    cdef WireWriter _writer
    cdef bint _met_subgraph

    @cython.locals(writer=WireWriter)
    cdef bytes _form(self, Record record)
    @cython.locals(field=Field, mark=Py_ssize_t)
    cdef bint _put_record(self, Record record, int depth) except -1
    @cython.locals(
        writer=WireWriter, layout=Layout, stop=Py_ssize_t, kept_by_index=bytes, kept=int, length=Py_ssize_t, field=Field
    )
    cdef bint _put_span(self, Cursor cursor, mask_t edited, int depth) except -1
    @cython.locals(writer=WireWriter, kept=int)
    cdef bint _put_edited(self, Record record, Field field, int depth) except -1
    cpdef scan(self, Record body, str field, set sound, inspect, list names)
    @cython.locals(messages=_Elements, name=Field, position=Py_ssize_t, message=Record)
    cdef bint _scan(self, Record body, Field field, set sound, inspect, list names) except -1

@cython.final
cdef class NodeScan:
    cdef SoundForms _forms
    cdef set _sound
    cdef dict _visible

    @cython.locals(nodes=_Elements, node=Record, position=Py_ssize_t)
    cpdef run(self, Record body, scope, int levels, bint checks_text)
    @cython.locals(visible=dict, inputs=tuple, outputs=tuple)
    cdef _study(self, Record node, Py_ssize_t position, scope, int levels)
    @cython.locals(outputs=list, attributes=_Elements, attribute=Record)
    cdef bint _is_plain_node(self, Record node, owner, int levels, bint checks_text) except -1
    @cython.locals(size=Py_ssize_t, is_plain=bint)
    cdef bint _holds_plain_graph(self, Record attribute, int levels) except -1
    @cython.locals(forms=SoundForms, given=list, outputs=list, nodes=_Elements, node=Record)
    cdef bint _is_plain_graph(self, Record graph, int levels) except -1

@cython.locals(elements=_Elements)
cdef _Elements _elements(Record parent, Field field)
@cython.locals(cursor=Cursor, inputs=Py_ssize_t, start=Py_ssize_t, stop=Py_ssize_t, omits=bint)
cdef _glance(Record node, dict visible, list outputs)
@cython.locals(size=Py_ssize_t)
cdef bint _define_new(list names, dict visible, owner) except -1
cdef _shrink(dict visible, Py_ssize_t size)
