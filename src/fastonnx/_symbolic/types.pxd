cimport cython

from fastonnx._symbolic.algebra.interning cimport Interner
from fastonnx._wire cimport primitives

cdef Interner _types
cdef dict _by_shape
cdef object _SIZE_LIMIT

@cython.locals(table=Interner)
cdef shaped(cls, elem_type, tuple dims, tuple value)
@cython.locals(unnamed=bint, fixed=bint, table=Interner)
cdef _new_shaped(cls, elem_type, tuple dims, tuple value)
cdef tuple _kept_value(tuple dims, tuple value)
cpdef checked_size(dim)
cdef _map_element(element, change)
