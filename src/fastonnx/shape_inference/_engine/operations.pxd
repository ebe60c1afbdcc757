cimport cython

@cython.final
cdef class Outcome:
    cdef readonly tuple outputs
    cdef readonly object failure

@cython.final
cdef class Operation:
    cdef readonly object definition
    cdef readonly Py_ssize_t output_count
    cdef object _body
    cdef Py_ssize_t _position
    cdef dict _keywords

    @cython.locals(keywords=dict)
    cdef _call(self, rule, tuple inputs)
    cdef dict _read_attributes(self, rule)
    cpdef Outcome apply(self, tuple inputs)
    cpdef Outcome finish(self, tuple inputs, tuple outputs)
    cdef _broken_constraint(self, tuple inputs, tuple outputs)
    cdef _unmet_requirement(self, tuple inputs)

@cython.final
cdef class Operators:
    cdef readonly object opsets, functions, options
    cdef readonly dict schemas, memo
    cdef dict _definitions, _operations

    cpdef Operation operation(self, body, tuple row, Py_ssize_t position)

@cython.locals(parameters=tuple, arguments=list, index=Py_ssize_t)
cdef list _arguments(rule, tuple inputs)
