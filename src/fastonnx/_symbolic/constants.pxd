cimport cython

cimport fastonnx._symbolic.types as types
from fastonnx._wire cimport primitives

cdef dict _CAPACITY

@cython.locals(dims=tuple)
cpdef bint is_followed(tensor) except -1
@cython.locals(count=object)
cdef Py_ssize_t _followed_count(elem_type, tuple dims) except -1
cdef _shaped(elem_type, tuple dims)
cpdef inline_constant_type(encoded)
cdef tuple _unpack(elem_type, count, raw)
cdef tuple _read(tensor, count)
cdef tuple _plain(numbers)
@cython.locals(found=dict, earlier=dict, rows=list, position=Py_ssize_t)
cpdef dict initializer_types(graph, read_external)
