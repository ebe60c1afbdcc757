cimport cython

from fastonnx.analysis._executions cimport Buffer, Execution

@cython.final
cdef class _Growing:
    cdef readonly list members
    cdef set roles

@cython.final
cdef class Fuser:
    cdef list _executions, _roles, _region_at, _before_normalization
    cdef object _is_broadcast

    @cython.locals(execution=Execution, buffer=Buffer, region=_Growing, is_activation=bint, escapes=bint, joins=bint)
    cdef _place(self, Py_ssize_t position, str role)
    cdef bint _is_normalized(self, list readers) except -1
    @cython.locals(consumer=Execution)
    cdef bint _can_join(self, Execution execution, str role, list readers, _Growing region) except -1

@cython.locals(members=list, spared=dict, execution=Execution, buffer=Buffer)
cdef tuple _finished(_Growing region)
