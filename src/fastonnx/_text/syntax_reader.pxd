cimport cython

from fastonnx._text.scanner cimport Scanner
from fastonnx._text.syntax_values cimport ValueReader
from fastonnx._wire.writer cimport WireWriter

@cython.final
cdef class _SyntaxReader(ValueReader):
    cdef dict _attribute_lists

    cdef tuple _typed_name(self)
    @cython.locals(text=Scanner, out=WireWriter, mark=Py_ssize_t)
    cdef bytes _nodes(self, int number)
    @cython.locals(out=WireWriter)
    cpdef bytes node(self)
    @cython.locals(text=Scanner, outputs=list, op_type=bytes, domain=bytes, attributes=bytes)
    cdef _put_node(self, WireWriter out)
    @cython.locals(text=Scanner, source=bytes, start=Py_ssize_t)
    cdef bytes _attributes(self)
