cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

cimport fastonnx._text.numbers as numbers
from fastonnx._wire cimport primitives
from fastonnx._wire.primitives cimport address_t

cdef double _NEARLY_HALF
cdef int _WIDEST, _COMMA, _MINUS, _POINT, _ZERO, _EXPONENT

@cython.locals(places=int, scale=double, candidate=double)
cpdef double shortest(double value) except? -1
cdef bint _reads_as(double candidate, double value) noexcept
@cython.locals(places=int, bits=uint32_t, exponent=int, above=double, below=double, needs_eight=bint)
cdef int _places(double magnitude) except -2
@cython.locals(scale=double, error=double)
cdef bint _misses(double magnitude, int places, double below, double above) except -1
@cython.locals(width=int, step=Py_ssize_t, start=Py_ssize_t)
cpdef list listed(data, str code)
@cython.locals(whole=int64_t)
cdef int64_t _nearest(double magnitude) except -1
cpdef str spelled(double value)
@cython.locals(
    count=Py_ssize_t, source=address_t, target=address_t, is_float=bint, is_signed=bint, at=Py_ssize_t,
    index=Py_ssize_t, singles=Py_ssize_t, places=address_t, bits=uint64_t, sign=uint64_t,
)
cdef str _listed(view, str kind, int width)
@cython.locals(bits=uint64_t, offset=int)
cdef uint64_t _bits_at(address_t source, Py_ssize_t index, int width) noexcept
@cython.locals(magnitude=double, scale=double, digits=uint64_t, count=int)
cdef Py_ssize_t _put_float(address_t target, Py_ssize_t at, uint32_t bits, int places) except -1
@cython.locals(count=int)
cdef int _count_digits(uint64_t digits) noexcept
@cython.locals(count=int, end=Py_ssize_t, position=Py_ssize_t, index=int)
cdef Py_ssize_t _put_decimal(address_t target, Py_ssize_t at, uint64_t digits, int places) noexcept
cdef Py_ssize_t _put_text(address_t target, Py_ssize_t at, str text) except -1
@cython.locals(text=str)
cdef str _compact(double rounded, double exact)
