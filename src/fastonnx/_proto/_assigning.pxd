cimport cython

cimport fastonnx._proto._contents as contents
cimport fastonnx._proto._records as records
from fastonnx._proto._state cimport Record
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives
from fastonnx._wire.buffer cimport Blob
from fastonnx._wire.layout cimport Field, Layout

@cython.locals(number=double)
cdef checked(Field field, value)
cdef bint _is_array(value) except -1
cdef bint _is_real(value) except -1
cdef _checked_integer(Field field, value)
cdef bint _fits(Field field, value) except -1
@cython.locals(record=Record)
cdef Record checked_message(Layout layout, value)
cdef checked_items(Field field, values)
