cimport cython

cimport fastonnx._symbolic.types as types
cimport fastonnx._wire.buffer as buffers
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives, reader
from fastonnx._wire.buffer cimport Buffer
from fastonnx._wire.layout cimport Layout
from fastonnx._wire.reader cimport Cursor
from fastonnx._wire.writer cimport WireWriter

cdef Layout _NO_FIELDS

@cython.locals(rows=list, position=Py_ssize_t)
cpdef list encoded_types(body, field)
@cython.locals(decoded=dict, found=dict)
cpdef dict decode_types(list entries)
cpdef decode_type(bytes encoded)
@cython.locals(cursor=Cursor, dims=list)
cpdef plain_type(bytes encoded)
@cython.locals(cursor=Cursor, has_type=bint)
cpdef bytes held_tensor(bytes attributes)
cdef bytes _next_bytes(Cursor cursor, int number)
cdef bint _enters_last(Cursor cursor, int number) except -1
cdef _plain_dim(Cursor cursor)
@cython.locals(writer=WireWriter, dims=tuple, tensor_mark=Py_ssize_t, shape_mark=Py_ssize_t, dim_mark=Py_ssize_t)
cpdef bytes encode_tensor(known, texts)
