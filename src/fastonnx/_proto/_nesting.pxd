cimport cython

cimport fastonnx._proto._records as records
from fastonnx._proto._state cimport Record, mask_t
from fastonnx._wire cimport reader
from fastonnx._wire.layout cimport Field
from fastonnx._wire.reader cimport Cursor

cdef int _DEEPEST

@cython.locals(may_have_sunk=bint, is_doubtful=bint, field=Field, children=list, child=Record)
cdef bint _too_deep(Record record, int depth) except -1
@cython.locals(field=Field, inner=Cursor)
cdef bint _span_too_deep(Cursor cursor, int depth, mask_t overridden) except -1
cdef bint _fits_too_many(Py_ssize_t length, int depth) noexcept
