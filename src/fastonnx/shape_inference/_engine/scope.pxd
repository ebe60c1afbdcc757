cimport cython

from fastonnx.shape_inference._engine.operations cimport Operation, Operators

@cython.final
cdef class InferredBody:
    cdef object __weakref__
    cdef readonly object body
    cdef readonly Operators operators
    cdef readonly tuple outer
    cdef readonly list rows, findings, declared_inputs, value_info, declared_outputs, spelled_inputs
    cdef readonly dict types, declared, children
    cdef public Py_ssize_t given, loops
    cdef public object calls, reachable, trips
    cdef object _outputs, _producers, _first_findings

    cpdef declare(self, list entries, bint trusted)
    cpdef lookup(self, name)
    cpdef read(self, name, position)
