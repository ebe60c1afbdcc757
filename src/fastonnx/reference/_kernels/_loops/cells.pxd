cimport cython
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

cdef extern from "portable.h":
    ctypedef void vectorized
    float* floats_of "data_of"(object) except? NULL
    char* aligned(char*) nogil

ctypedef void (*apply_t)(int, float*, float*, float*, float*, Py_ssize_t) noexcept nogil

cdef apply_t apply
cdef int TANH

@cython.locals(gates_step=Py_ssize_t, y_step=Py_ssize_t, is_lstm=bint)
cpdef recur(gates, r, bias, h, c, y)
cdef vectorized _add_product(
    float* sums, float* h, float* r, Py_ssize_t hidden, Py_ssize_t width, bint backward
) noexcept nogil
@cython.locals(half=cython.float)
cdef void _open(float* given, float* sums, float* gates, Py_ssize_t count) noexcept nogil
cdef void _lstm(float* given, float* sums, float* gates, float* h, float* c, Py_ssize_t hidden) noexcept nogil
cdef void _gru(float* given, float* sums, float* gates, float* h, Py_ssize_t hidden) noexcept nogil
