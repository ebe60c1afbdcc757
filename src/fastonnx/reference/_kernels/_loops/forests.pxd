cimport cython
from libc.stdint cimport int32_t

cdef extern from "portable.h":
    void* data_of(object) except? NULL

cdef struct Node:
    double low
    double high
    int32_t feature
    int32_t next[3]

@cython.locals(features=Py_ssize_t, width=Py_ssize_t, sign=cython.int, tree=Py_ssize_t, paths=Py_ssize_t)
cpdef vote(forest, samples, scores, Py_ssize_t first, Py_ssize_t stop)
@cython.locals(moved=int32_t, following=int32_t)
cdef void _descend(Node* nodes, double* x, Py_ssize_t features, Py_ssize_t* rows, int32_t* reached) noexcept nogil
