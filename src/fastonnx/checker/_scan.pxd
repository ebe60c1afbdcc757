cimport cython

cimport fastonnx._proto._codec as codec
cimport fastonnx._proto._records as records
from fastonnx._proto._state cimport Record, mask_t
cimport fastonnx._wire.buffer as buffers
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives, reader
from fastonnx._wire.buffer cimport Buffer
from fastonnx._wire.layout cimport Field, Layout
from fastonnx._wire.reader cimport Cursor
from fastonnx._wire.writer cimport WireWriter
cimport fastonnx.checker._encoding as encoding

cdef int _NOTHING, _VALUE, _AMOUNT, _FORM, _SUBGRAPH, _UNIQUE, _END, _NODE_DEPTH
cdef Py_ssize_t _MOST_SIGNATURES
cdef mask_t _SIGNED
cdef object _FAULTY
cdef dict _KEPT
cdef Field _INPUT, _OUTPUT, _ATTRIBUTES, _HELD_GRAPH, _VALUE_NAME, _TENSOR_NAME
cdef Field _GRAPH_NAME, _GRAPH_NODES, _GRAPH_INPUTS, _GRAPH_OUTPUTS, _VALUE_INFOS, _INITIALIZERS, _SPARSE_INITIALIZERS

@cython.final
cdef class _Elements:
    cdef Field _field
    cdef Cursor _cursor
    cdef object _live

    @cython.locals(field=Field)
    cdef _open(self, Record parent, str name)
    @cython.locals(cursor=Cursor)
    cdef Record take(self)

@cython.final
cdef class SoundForms:
    cdef readonly set tensors, value_infos, named_values, complete_values
    cdef WireWriter _writer
    cdef bint _met_subgraph

    cdef bytes _form(self, Record record)
    cdef bytes _form_of_span(self, Cursor cursor)
    @cython.locals(writer=WireWriter)
    cdef bytes _written(self, bint is_whole)
    @cython.locals(field=Field, mark=Py_ssize_t)
    cdef bint _put_record(self, Record record, int depth) except -1
    @cython.locals(
        writer=WireWriter, layout=Layout, stop=Py_ssize_t, kept_by_index=bytes, kept=int, length=Py_ssize_t, field=Field
    )
    cdef bint _put_span(self, Cursor cursor, mask_t edited, int depth) except -1
    @cython.locals(writer=WireWriter, kept=int)
    cdef bint _put_edited(self, Record record, Field field, int depth) except -1
    @cython.locals(messages=_Elements, name=Field, position=Py_ssize_t, message=Record)
    cpdef scan(self, Record body, str field, set sound, inspect, list names)

@cython.final
cdef class NodeScan:
    cdef SoundForms _forms
    cdef set _sound
    cdef dict _visible

    @cython.locals(nodes=_Elements, node=Record, position=Py_ssize_t)
    cpdef run(self, Record body, scope, int levels, bint checks_text)
    @cython.locals(visible=dict, inputs=tuple, outputs=tuple)
    cdef _study(self, Record node, Py_ssize_t position, scope)
    @cython.locals(outputs=list)
    cdef bint _is_plain_node(self, Record node, owner, int levels, bint checks_text) except -1
    @cython.locals(cursor=Cursor, attribute=Cursor, writer=WireWriter, size=Py_ssize_t, is_plain=bint)
    cdef bint _holds_plain_graphs(self, Record node, int levels) except -1
    @cython.locals(forms=SoundForms, start=Py_ssize_t, given=list, outputs=list, names=list, is_named=bint, index=int)
    cdef bint _is_plain_graph(self, Cursor graph, int levels) except -1

cdef bint _seek(Cursor cursor, Field field) except -1
@cython.locals(field=Field)
cdef Cursor _inside(Cursor cursor)
cdef _text_of(Cursor cursor, Field field)
@cython.locals(cursor=Cursor, inputs=Py_ssize_t, start=Py_ssize_t, stop=Py_ssize_t, omits=bint)
cdef _glance(Record node, dict visible, list outputs)
@cython.locals(size=Py_ssize_t)
cdef bint _define_new(list names, dict visible, owner) except -1
cdef _shrink(dict visible, Py_ssize_t size)
