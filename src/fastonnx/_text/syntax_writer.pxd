cimport cython

from fastonnx._text.value_writer cimport ValueWriter

cdef class SyntaxWriter(ValueWriter):
    cdef dict _attribute_lists, _types, _operators

    @cython.locals(lines=list, index=Py_ssize_t, row=tuple, operator=str, head=str, arguments=str)
    cdef str _node_lines(self, list rows, nodes, Py_ssize_t first, str margin)
