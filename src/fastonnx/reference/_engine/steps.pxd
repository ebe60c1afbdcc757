cimport cython

cdef object _ARRAY

@cython.final
cdef class Step:
    cdef public object node, compute, reads, writes, widen, wide_constants, alike
    cdef public bint takes_spare, takes_trace, is_kernel, is_observed, is_pure
    cdef public list sources, targets, last_reads, dying

    cpdef run(self, list inputs, trace)

@cython.final
cdef class Plan:
    cdef list _steps, _initial, _wanted
    cdef Py_ssize_t _given_count

    @cython.locals(slots=list, inputs=list, step=Step, slot=Py_ssize_t, position=Py_ssize_t)
    cpdef list run(self, given, trace)

cdef bint _has_narrow_float(list inputs) except -1
@cython.locals(position=Py_ssize_t)
cdef bint _has_large_array(list inputs, list positions) except -1
