cimport cython

from fastonnx._wire cimport primitives

@cython.final
cdef class Outcome:
    cdef readonly tuple outputs
    cdef readonly object failure

@cython.final
cdef class _BoundRule:
    cdef object rule, function
    cdef tuple names, attributes
    cdef Py_ssize_t required, named, most

    @cython.locals(given=Py_ssize_t, index=Py_ssize_t)
    cdef tuple arguments(self, tuple inputs)

@cython.final
@cython.no_gc
cdef class Operation:
    cdef readonly object definition
    cdef readonly Py_ssize_t output_count
    cdef bint stands_alone, _has_attributes, _checks_types
    cdef dict memo, _other_rules
    cdef object _body, _value_rule
    cdef Py_ssize_t _position
    cdef _BoundRule _shape_rule

    @cython.locals(is_bare=bint, bound=_BoundRule)
    cdef _BoundRule _bind(self, rule)
    cdef _BoundRule _bound(self, rule)
    @cython.locals(arguments=tuple)
    cdef tuple _call(self, _BoundRule bound, tuple inputs)
    cdef Outcome apply(self, tuple inputs)
    @cython.locals(count=Py_ssize_t)
    cpdef Outcome finish(self, tuple inputs, tuple outputs)
    cdef _unmet_requirement(self, tuple inputs)

@cython.final
cdef class Operators:
    cdef readonly object opsets, functions, options
    cdef readonly dict schemas
    cdef dict _definitions, _operations, _constants

    @cython.locals(outputs=tuple)
    cdef constant(self, tuple row)
    @cython.locals(outputs=tuple, is_usual=bint)
    cpdef Operation operation(self, body, tuple row, Py_ssize_t position)
    cdef _definition(self, domain, op_type, overload)
