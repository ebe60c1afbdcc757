cimport cython

cimport fastonnx._proto._records as records
cimport fastonnx._proto._state as state
from fastonnx._proto._state cimport Record, mask_t
cimport fastonnx._wire.buffer as buffers
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives
from fastonnx._wire.buffer cimport Blob
from fastonnx._wire.layout cimport Field

@cython.locals(copy=Record, field=Field)
cdef Record clone(Record source, int depth)
@cython.locals(children=list, index=Py_ssize_t)
cdef _cloned_value(value, Record parent, Field field, int depth)
cdef Record _linked(Record child, Record parent, Field field)
cdef int move(Record target, Record source) except -1
@cython.locals(unset=list, field=Field)
cdef int overwrite(Record target, Record source) except -1
@cython.locals(field=Field)
cdef int merge(Record target, Record source, int depth) except -1
@cython.locals(either=mask_t, field=Field)
cdef bint equal(Record first, Record second, int depth) except -1
@cython.locals(length=Py_ssize_t)
cdef bint _same_span(Record first, Record second) except -1
@cython.locals(index=Py_ssize_t)
cdef bint _equal_field(Record first, Record second, Field field, int depth) except -1
cdef bint _equal_value(mine, theirs, Field field, int depth) except -1
cdef Blob blob_of(Record record, Field field)
