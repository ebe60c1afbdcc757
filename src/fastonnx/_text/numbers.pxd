cimport cython
from libc.stdint cimport int64_t

cimport fastonnx._text.scanner as scanner
from fastonnx._text.scanner cimport Scanner
from fastonnx._wire cimport primitives
from fastonnx._wire.writer cimport WireWriter

cdef double POWERS_OF_TEN[23]
cdef int _PLUS, _MINUS, _POINT, _ZERO, _NINE, _EXPONENT, _LOWER_CASE
cdef int64_t _ROOM_FOR_A_DIGIT
cdef double _SPLITTER, _LARGEST_FLOAT32

@cython.locals(out=WireWriter)
cpdef bytes varints(values, within)
cpdef double untied(bytes literal) except? -1
@cython.locals(nearest=double, opposite=double, spread=double)
cdef bint _is_tie(double value) noexcept
@cython.locals(out=WireWriter, low=int64_t, high=int64_t, end=Py_ssize_t, code=int)
cpdef bytes read_run(Scanner text, within, int width, bytes separator, bytes tag)
@cython.locals(code=int)
cdef int _code_at(Scanner text, Py_ssize_t position) noexcept
@cython.locals(is_negative=bint, is_octal=bint, first=Py_ssize_t, at=Py_ssize_t, code=int, value=int64_t)
cdef bint _put_integer(Scanner text, WireWriter out, bytes tag, int64_t low, int64_t high) except -1
@cython.locals(
    is_negative=bint, is_exact=bint, has_point=bint, at=Py_ssize_t, first=Py_ssize_t, code=int, sign=int, power=int,
    digits=int64_t, exponent=int64_t, scale=double, value=double,
)
cdef bint _put_float(Scanner text, WireWriter out, bytes tag, int width) except -1
