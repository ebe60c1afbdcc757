cimport cython

cimport fastonnx._proto._assigning as assigning
cimport fastonnx._proto._codec as codec
cimport fastonnx._proto._contents as contents
cimport fastonnx._proto._records as records
cimport fastonnx._proto._repeated as repeated
cimport fastonnx._proto._scanning as scanning
cimport fastonnx._proto._state as state
from fastonnx._proto._state cimport Record
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives
from fastonnx._wire.buffer cimport Blob, Buffer
from fastonnx._wire.layout cimport Field, Layout

@cython.final
cdef class Accessor:
    cdef Layout _layout
    cdef Field _field

    @cython.locals(record=Record)
    cdef inline Record _check(self, instance)

cdef class Message(Record):
    pass

cdef _read(Record record, Field field)
@cython.locals(field=Field)
cdef int _fill(Record record, dict fields) except -1
cdef Record _new_child(Field field, value)
@cython.locals(field=Field)
cdef Field _field_named(Layout layout, name)
cdef _as_name(name)
@cython.locals(field=Field)
cdef Field _chosen(Record record, list members)
cdef Record _parse(Layout layout, serialized)
cdef bint _holds(Record ancestor, Record record) except -1
@cython.locals(field=Field)
cdef list _list_fields(Record record)
@cython.locals(record=Record)
cdef int _discard_unknown_fields(Record root) except -1
cpdef Blob field_blob(Record message, name)
