cimport cython

cimport fastonnx._proto._assigning as assigning
cimport fastonnx._proto._records as records
from fastonnx._proto._state cimport Record
from fastonnx._wire.buffer cimport Buffer
from fastonnx._wire.layout cimport Field, Layout
from fastonnx._wire.reader cimport Cursor
from fastonnx._wire.writer cimport WireWriter

cdef Py_ssize_t _LARGEST_ENCODED
cdef int _INPUT, _OUTPUT, _NAME
cdef Field _SHARDING
cdef unsigned long long _BARE

@cython.final
cdef class _Batch:
    cdef WireWriter writer
    cdef object origin
    cdef list members, stops

    @cython.locals(cursor=Cursor, copied=Py_ssize_t, field=Field)
    cdef int add(self, Record record, list by_field) except -1
    @cython.locals(cursor=Cursor)
    cdef int add_renamed_node(self, Record record, list inputs, list outputs, name) except -1
    @cython.locals(buffer=Buffer, start=Py_ssize_t, stop=Py_ssize_t, position=Py_ssize_t, record=Record)
    cdef int finish(self) except -1

@cython.locals(by_field=list, batch=_Batch, record=Record, field=Field)
cpdef replace_strings(messages, dict rules)
@cython.locals(batch=_Batch, record=Record, row=tuple)
cpdef list set_node_names(nodes, list rows)
cpdef bint is_bare_node(Record record) except -1
@cython.locals(by_field=list, field=Field)
cdef list _by_field(Layout layout, dict rules)
@cython.locals(table=dict)
cdef _replacement(Field field, rule, old)
@cython.locals(position=Py_ssize_t)
cdef int _replace_in_field(Record record, Field field, rule) except -1
