cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

cdef extern from "portable.h":
    ctypedef void vectorized
    float larger(float, float) nogil
    void* data_of(object) except? NULL

cdef struct Plan:
    int64_t* copies
    int64_t* taps
    Py_ssize_t copy_count, tap_count, rows, columns, pitch, down, across

@cython.locals(only_stages=bint, unfolds=bint, is_max=bint, plane_size=Py_ssize_t, staged=Py_ssize_t)
cpdef slide(layout, action, x, weights, y, Py_ssize_t first, Py_ssize_t stop)
cdef vectorized _stage(Plan* plan, float* plane, float* stage) noexcept nogil
cdef void _copy_rows(
    float* target, float* end, float* source, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t pitch
) noexcept nogil
cdef vectorized _unfold(Plan* plan, float* stage, float* y, float* end) noexcept nogil
@cython.locals(tap=Py_ssize_t)
cdef vectorized _combine(Plan* plan, float* stage, bint is_max, float* weights, float* results) noexcept nogil
