cimport cython

from fastonnx._symbolic.algebra.interning cimport Interner

cdef Interner _types

@cython.locals(sizes=list, unnamed=bint)
cdef _new_shaped(cls, elem_type, tuple dims, tuple value)
