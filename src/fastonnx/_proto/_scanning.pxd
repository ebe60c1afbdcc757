cimport cython

cimport fastonnx._proto._codec as codec
cimport fastonnx._proto._contents as contents
cimport fastonnx._proto._records as records
cimport fastonnx._proto._state as state
from fastonnx._proto._state cimport Record, mask_t
cimport fastonnx._wire.buffer as buffers
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives, reader
from fastonnx._wire.buffer cimport Buffer
from fastonnx._wire.layout cimport Field, Layout
from fastonnx._wire.reader cimport Cursor
from fastonnx._wire.writer cimport WireWriter

@cython.final
cdef class _Search:
    cdef Layout target
    cdef Field field
    cdef list found

    @cython.locals(field=Field, children=list, child=Record)
    cdef int visit(self, Record record, int depth) except -1
    cdef bint _leads_on(self, Field field) except -1
    cdef bint _matches(self, Record record) except -1
    @cython.locals(cursor=Cursor)
    cdef bint _in_field(self, Record record, Field field, int depth) except -1
    cdef bint _in_child(self, Cursor cursor, Field field, int depth) except -1
    @cython.locals(layout=Layout, wanted=int, field=Field)
    cdef bint _in_span(self, Cursor cursor, int depth) except -1

@cython.locals(search=_Search)
cpdef list find_messages(root, cls, having=*)
@cython.locals(search=_Search)
cdef list with_unknown_fields(Record root)

@cython.locals(field=Field)
cpdef field_length(Record message, name)
cpdef origin_of(Record message)

@cython.final
cdef class Projection:
    cdef Layout _layout
    cdef list _fields, _defaults
    cdef bytes _columns

    @cython.locals(field=Field)
    cpdef list rows(self, Record parent, name)
    @cython.locals(field=Field)
    cdef Field _field_of(self, Record parent, name)
    cdef Cursor _open(self, Record parent, Field field)
    @cython.locals(rows=list, row=list, inside=Cursor)
    cdef list _next_rows(self, Record parent, Field field, Cursor cursor, Py_ssize_t most)
    cdef tuple _of_record(self, Record record)
    @cython.locals(row=list, column=Py_ssize_t, field=Field)
    cdef tuple _of_slots(self, Record record)
    @cython.locals(
        buffer=Buffer, start=Py_ssize_t, columns=bytes, seen=mask_t, more=bint, field=Field, column=int, encoded=bint,
        first=Py_ssize_t,
    )
    cdef tuple _of_span(self, Cursor cursor, list row)

@cython.locals(elements=list)
cdef tuple _scalars(Cursor cursor, Field field)
cdef _small(Buffer buffer, Py_ssize_t start, Py_ssize_t stop)
cdef tuple _frozen(list values)
cdef tuple _untracked(tuple values)
@cython.locals(writer=WireWriter)
cdef _decoded_cell(Record record, Field field)
