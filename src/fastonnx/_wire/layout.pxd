cimport cython
from fastonnx._wire cimport primitives
from fastonnx._wire.primitives cimport address_t

cdef int VARINT, FIXED64, DELIMITED, GROUP_START, GROUP_END, FIXED32
cdef int INT32, INT64, UINT64, ENUM, FLOAT, DOUBLE, STRING, BYTES, MESSAGE, UNKNOWN

cdef class Layout

@cython.final
cdef class Field:
    cdef readonly str name
    cdef readonly int number, kind, wire_type, width, index
    cdef readonly bint repeated, packed
    cdef public unsigned int bit, siblings
    cdef readonly object default, typecode, oneof
    cdef public Layout child
    cdef public dict labels
    cdef public unsigned long long enum_mask
    cdef public object descriptor, container

@cython.final
cdef class Layout:
    cdef readonly str name
    cdef readonly list fields
    cdef readonly dict by_name, oneofs
    cdef readonly Field unknown
    cdef public object cls
    cdef public unsigned long long identity, reaches
    cdef unsigned int enums, messages, repeats, rivals
    cdef bytearray _index_by_tag
    cdef address_t index_by_tag

    cdef _place(self, Field field, int index)
