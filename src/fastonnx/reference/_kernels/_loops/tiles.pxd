cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

cdef extern from "portable.h":
    void* data_of(object) except? NULL
    char* aligned(char*) nogil

cdef struct Place:
    char* origin
    char* data
    Py_ssize_t down
    Py_ssize_t across
    bint is_bool

ctypedef void (*apply_t)(int, float*, float*, float*, float*, Py_ssize_t) noexcept nogil

cdef apply_t apply
cdef int MAXIMUM, FILL, SUM, MAX

@cython.locals(room=Py_ssize_t)
cpdef run(code, axes, layouts, list arrays, Py_ssize_t first, Py_ssize_t stop)
cdef int64_t* _table(array) except? NULL
cdef Py_ssize_t _register_bytes(int64_t* layout, int64_t* sizes, Py_ssize_t rank) noexcept
@cython.locals(rows=Py_ssize_t, columns=Py_ssize_t)
cdef void _run_tile(
    Py_ssize_t tile, int64_t* code, Py_ssize_t length, int64_t* sizes, int64_t* steps, Py_ssize_t rank,
    Place* places, Py_ssize_t given,
) noexcept nogil
@cython.locals(count=Py_ssize_t, dense=bint, takes_single=bint)
cdef void _map(int64_t* instruction, Place* places, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil
cdef float* _row(Place* place, Py_ssize_t row) noexcept nogil
cdef void _map_staged(
    int function, Place* target, Place* operands, Py_ssize_t count, Py_ssize_t rows, Py_ssize_t columns
) noexcept nogil
@cython.locals(result=double, partial=cython.float)
cdef void _reduce(int function, Place* target, Place* source, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil
cdef float* _staged(Place* place, Py_ssize_t row, Py_ssize_t start, Py_ssize_t width, float* stage) noexcept nogil
