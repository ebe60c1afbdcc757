cimport cython

cimport fastonnx._proto._records as records
from fastonnx._proto._state cimport Record, mask_t
cimport fastonnx._wire.layout as kinds
from fastonnx._wire.layout cimport Field, Layout
from fastonnx._wire.primitives cimport address_t
from fastonnx._wire.reader cimport Cursor

cdef Py_ssize_t _LONG_TEXT

@cython.locals(field=Field)
cpdef bint has_invalid_text(Record record, int depth=*) except -1
@cython.locals(layout=Layout, stop=Py_ssize_t, field=Field)
cdef bint _in_span(Cursor cursor, mask_t skipped, int depth) except -1
@cython.locals(data=address_t, bits=cython.uchar, position=Py_ssize_t)
cdef bint _is_short_ascii(Cursor cursor) noexcept
