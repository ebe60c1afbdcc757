cimport cython

cimport fastonnx._symbolic.types as types

cdef dict _CAPACITY

@cython.locals(dims=tuple)
cpdef bint is_followed(tensor) except -1
cdef _shaped(elem_type, tuple dims)
cdef tuple _unpack(elem_type, count, raw)
cdef tuple _read(tensor, count)
cdef tuple _plain(numbers)
@cython.locals(found=dict, shapes=dict, contents=dict, rows=list, position=Py_ssize_t)
cpdef dict initializer_types(graph, read_external)
