cimport cython

from fastonnx._wire cimport primitives
from fastonnx.shape_inference._engine.operations cimport Operation, Operators, Outcome
from fastonnx.shape_inference._engine.scope cimport InferredBody

@cython.locals(rows=list, operators=Operators, row=tuple, inputs=tuple, operation=Operation)
cpdef Py_ssize_t sweep(engine, InferredBody scope, Py_ssize_t position) except -1
cdef _input_type(InferredBody scope, name, Py_ssize_t position)
@cython.locals(inputs=tuple)
cdef tuple _input_types(InferredBody scope, tuple names, Py_ssize_t position)
cdef _remembered(Operation operation, tuple inputs)
@cython.locals(outcome=Outcome)
cdef _apply_rule(Operation operation, tuple inputs)
@cython.locals(index=Py_ssize_t)
cdef bint _store(dict types, dict declared, tuple names, tuple found) except -1
cdef bint _repeats(said, known) except -1
