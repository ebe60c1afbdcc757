cimport cython

cimport fastonnx._proto._records as records
from fastonnx._proto._state cimport Record
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives, reader
from fastonnx._wire.buffer cimport Blob, Buffer
from fastonnx._wire.layout cimport Field, Layout
from fastonnx._wire.reader cimport Cursor
from fastonnx._wire.writer cimport WireWriter

cdef Record parse(Layout layout, Buffer buffer)
@cython.locals(writer=WireWriter)
cdef WireWriter encode(Record record)
@cython.locals(mark=Py_ssize_t)
cdef int write_message(WireWriter writer, int number, Record record, int depth) except -1
@cython.locals(fields=list, index=int, cursor=Cursor, more=bint, run=Py_ssize_t)
cdef int _write_fields(WireWriter writer, Record record, int depth) except -1
@cython.locals(elements=list)
cdef int write_field(WireWriter writer, Record record, Field field, int depth) except -1
cdef int _write_value(WireWriter writer, Field field, value, int depth) except -1
@cython.locals(mark=Py_ssize_t)
cdef int _write_packed(WireWriter writer, Field field, numbers) except -1
