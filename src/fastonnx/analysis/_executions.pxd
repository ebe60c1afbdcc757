cimport cython

from fastonnx._wire cimport primitives

@cython.final
cdef class Buffer:
    cdef readonly object value, type, nbytes
    cdef readonly list readers
    cdef public Py_ssize_t born, dies
    cdef public bint is_activation, is_fixed, escapes, is_known
    cdef public object sources, fed_by

@cython.final
cdef class Execution:
    cdef readonly object cost, node, visit
    cdef readonly list reads, writes
    cdef public tuple results

@cython.final
cdef class Timeline:
    cdef readonly list executions, activations
    cdef readonly set read_too_early
    cdef object _ownership

    @cython.locals(buffer=Buffer)
    cpdef Buffer buffer(self, dict buffers, value)
    @cython.locals(buffer=Buffer, is_known=bint)
    cpdef Buffer define(self, dict buffers, value, sized, bint is_fixed, bint runs)
    @cython.locals(now=object, buffer=Buffer, stored=Buffer, is_fixed=bint, reads_weights=bint, position=Py_ssize_t)
    cpdef execute(self, dict buffers, Execution execution, price, bint runs)
