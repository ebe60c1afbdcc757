cimport cython

cimport fastonnx._proto._records as records
from fastonnx._proto._state cimport Record, mask_t
cimport fastonnx._wire.buffer as buffers
cimport fastonnx._wire.layout as kinds
from fastonnx._wire.layout cimport Field, Layout
from fastonnx._wire.primitives cimport address_t
from fastonnx._wire.reader cimport Cursor

cpdef bint has_invalid_text(Record record, str leaving_out) except -1
@cython.locals(cursor=Cursor, edited=mask_t, field=Field)
cdef bint in_record(Record record, mask_t skipped, int depth) except -1
@cython.locals(layout=Layout, stop=Py_ssize_t, field=Field)
cdef bint in_field(Cursor cursor, int depth) except -1
@cython.locals(data=address_t, bits=cython.uchar, offset=Py_ssize_t, position=Py_ssize_t, stop=Py_ssize_t)
cdef bint _is_short_ascii(Cursor cursor) noexcept
