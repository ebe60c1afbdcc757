cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

cdef extern from "portable.h":
    void* data_of(object) except? NULL
    float* floats_of "data_of"(object) except? NULL
    char* aligned(char*) nogil

cdef extern from "avx512.h" nogil:
    ctypedef void avx512_function
    ctypedef void avx512_inlined
    ctypedef float lanes
    int has_avx512()
    void prefetch(float*)
    lanes spread(float)
    lanes multiply_add(lanes, lanes, lanes)
    lanes clamped(lanes, float, float)
    lanes load_lanes(float*)
    lanes load_first(float*, Py_ssize_t)
    void store_lanes(float*, lanes)
    void store_first(float*, lanes, Py_ssize_t)
    lanes interleaved(lanes, lanes, int)

cdef struct Plan:
    float* a
    float* b
    float* bias
    float* y
    float* panel
    float* addend
    float low, high
    int64_t* taps
    Py_ssize_t rows, depth, columns, layer, lookahead, a_down, a_across, b_down, b_across, run, pitch, tap_count

@cython.locals(panels=Py_ssize_t, biases=cython.p_float, addends=cython.p_float)
cpdef multiply(product, a, b, bias, finish, y, Py_ssize_t first, Py_ssize_t stop)
@cython.locals(step=Py_ssize_t)
cdef avx512_function _multiply_panel(
    Plan* plan, Py_ssize_t top, Py_ssize_t bottom, Py_ssize_t near, Py_ssize_t start, Py_ssize_t width
) noexcept nogil
@cython.locals(factor=lanes)
cdef avx512_inlined _multiply_block(
    Plan* plan, int vectors, Py_ssize_t top, Py_ssize_t rows, Py_ssize_t near, Py_ssize_t depth, Py_ssize_t start,
    Py_ssize_t width, float* fetched, Py_ssize_t step,
) noexcept nogil
@cython.locals(total=lanes)
cdef avx512_inlined _store_row(
    Plan* plan, float* y, lanes* sums, int vectors, Py_ssize_t width, Py_ssize_t near, bint exists
) noexcept nogil
@cython.locals(pieces=Py_ssize_t, column=Py_ssize_t)
cdef avx512_function _pack_rows(
    Plan* plan, Py_ssize_t near, Py_ssize_t depth, Py_ssize_t start, Py_ssize_t width
) noexcept nogil
cdef avx512_function _pack_columns(
    Plan* plan, Py_ssize_t near, Py_ssize_t depth, Py_ssize_t start, Py_ssize_t width
) noexcept nogil
