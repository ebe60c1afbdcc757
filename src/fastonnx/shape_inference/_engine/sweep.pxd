cimport cython

from fastonnx._wire cimport primitives
from fastonnx.shape_inference._engine.operations cimport Operation, Operators, Outcome

@cython.locals(rows=list, types=dict, declared=dict, operators=Operators, row=tuple, inputs=tuple, operation=Operation)
cpdef Py_ssize_t sweep(engine, scope, Py_ssize_t position) except -1
@cython.locals(found=list, inputs=tuple)
cdef tuple _input_types(scope, dict types, tuple names, Py_ssize_t position)
@cython.locals(outcome=Outcome)
cdef _apply_rule(Operation operation, tuple inputs)
@cython.locals(index=Py_ssize_t)
cdef bint _store(dict types, dict declared, tuple names, tuple found) except -1
cdef bint _repeats(said, known) except -1
@cython.locals(types=dict, updated=dict, stale=list, position=Py_ssize_t)
cpdef list stale_entries(scope, list entries, set described, update)
@cython.locals(types=dict, skipped=Py_ssize_t, names=list, payloads=list)
cpdef tuple new_entries(scope, set described, dict encoded, annotator)
