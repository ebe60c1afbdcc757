cimport cython

cimport fastonnx._proto._contents as contents
cimport fastonnx._proto._records as records
from fastonnx._proto._state cimport Record, mask_t
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives
from fastonnx._wire.buffer cimport Blob
from fastonnx._wire.layout cimport Field
from fastonnx._wire.primitives cimport address_t

@cython.locals(present=mask_t, field=Field, names=list)
cpdef list set_fields(Record message)

cdef class TextFormatWriter:
    cdef list _parts
    cdef str _step, _end

    @cython.locals(indent=str, present=mask_t, field=Field)
    cpdef message(self, Record message, int depth)
    @cython.locals(field=Field)
    cpdef field(self, Record message, str name, int depth)
    @cython.locals(parts=list, end=str, label=str)
    cdef _field(self, Field field, value, str indent, int depth)
    cdef _numbers(self, Field field, values)

@cython.locals(text=str, character=Py_UCS4)
cdef str _escaped_text(value)
@cython.locals(
    source=address_t, target=address_t, escapes=address_t, widths=address_t, used=Py_ssize_t, index=Py_ssize_t,
    code=int, offset=int,
)
cdef str _escaped_bytes(data)
