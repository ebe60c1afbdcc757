cimport cython
from libc.math cimport INFINITY, NAN, copysignf, cosf, fabsf, sinf, sqrtf
from libc.stdint cimport int32_t, uint32_t

cdef extern from "portable.h" nogil:
    ctypedef void vectorized
    float larger(float, float)
    uint32_t bits_of(float)
    float float_of(uint32_t)

cdef enum:
    ADD, SUBTRACT, MULTIPLY, DIVIDE, MAXIMUM, MINIMUM, LESS, EQUAL, WHERE, NEGATIVE, ABSOLUTE, SQRT
    EXP, EXPM1, LOG, LOG1P, TANH, ERF, SIN, COS, FILL, SUM, MAX

cdef float _select(bint condition, float yes, float no) noexcept nogil
cdef float _line(float x, float slope, float intercept) noexcept nogil
cdef float _polynomial(float x, float c0, float c1, float c2, float c3, float c4, float c5, float c6) noexcept nogil
cdef float _rounded(float x, float scale) noexcept nogil
cdef float _whole(float rounded) noexcept nogil
cdef float _excess(float x, float doublings) noexcept nogil
@cython.locals(exponents=uint32_t)
cdef float _exp(float x) noexcept nogil
cdef float _small_expm1(float x) noexcept nogil
cdef float _tanh(float x) noexcept nogil
cdef float _erf(float x) noexcept nogil
@cython.locals(tiny=bint, shifted=uint32_t)
cdef float _log(float x) noexcept nogil
cdef float _log1p(float x) noexcept nogil
@cython.locals(rest=cython.float)
cdef float _sine(float x, float lead) noexcept nogil
cdef int32_t _rank(int32_t bits) noexcept nogil
@cython.locals(large=cython.int)
cdef vectorized _sines(float* y, float* a, bint is_cosine, Py_ssize_t count) noexcept nogil
cdef float _sum(float* a, Py_ssize_t count) noexcept nogil
@cython.locals(unordered=cython.int)
cdef float _max(float* a, Py_ssize_t count) noexcept nogil

cdef void _apply_with_single(int function, float* y, float* a, float b, Py_ssize_t count) noexcept nogil
cdef vectorized _apply(int function, float* y, float* a, float* b, float* c, Py_ssize_t count) noexcept nogil
cdef void _entry(int function, float* y, float* a, float* b, float* c, Py_ssize_t count) noexcept nogil
