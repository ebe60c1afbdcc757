cimport cython

cimport fastonnx._proto._records as records
from fastonnx._proto._state cimport Record
cimport fastonnx._wire.buffer as buffers
from fastonnx._wire.buffer cimport Buffer
from fastonnx._wire.layout cimport Layout
from fastonnx._wire.writer cimport WireWriter

cdef Layout _NODE, _ATTRIBUTE, _GRAPH, _TENSOR, _VALUE_INFO

cdef _finish(Layout layout, WireWriter writer)
cdef bint _is_int64(value) except -1
cdef bint _is_element_type(value) except -1
cdef bint _is_listing(values) except -1
cdef bint _put_text(WireWriter writer, int number, text) except -1
cdef bint _put_label(WireWriter writer, int number, text) except -1
cdef bint _put_texts(WireWriter writer, int number, texts) except -1
cdef bint _put_integers(WireWriter writer, int number, values) except -1
@cython.locals(kind=int)
cdef bint _put_attribute(WireWriter writer, name, value) except -1
@cython.locals(record=Record, size=Py_ssize_t)
cpdef graph(nodes)
@cython.locals(index=Py_ssize_t)
cpdef value_infos(list names, list types)
