cimport cython

cimport fastonnx._proto._assigning as assigning
cimport fastonnx._proto._contents as contents
cimport fastonnx._proto._records as records
from fastonnx._proto._records cimport Record
cimport fastonnx._wire.layout as kinds
from fastonnx._wire.layout cimport Field

@cython.no_gc
@cython.freelist(16)
cdef class Repeated:
    cdef Record _owner
    cdef Field _field
    cdef object _items

    cdef _change(self)
    cdef _adopt(self, items)
    @cython.locals(child=Record)
    cdef _admit(self, value)

@cython.final
@cython.no_gc
cdef class RepeatedScalars(Repeated):
    pass

@cython.final
@cython.no_gc
cdef class RepeatedMessages(Repeated):
    pass

@cython.locals(repeated=Repeated)
cdef Repeated view(Record owner, Field field, items)
