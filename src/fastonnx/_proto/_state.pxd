cimport cython
from libc.stdint cimport uint64_t

cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives
from fastonnx._wire.buffer cimport Buffer
from fastonnx._wire.layout cimport Field, Layout

ctypedef unsigned int mask_t

cdef int INNER_SLOTS

@cython.no_gc
cdef class Record:
    cdef Layout _layout
    cdef mask_t _inner, _present, _changed
    cdef unsigned char _form, _place
    cdef object _slot0, _slot1, _slot2, _slot3, _slot4
    cdef list _outer
    cdef Buffer _buffer
    cdef Py_ssize_t _start, _stop
    cdef uint64_t _offsets
    cdef void* _parent

@cython.no_gc
cdef class Elements:
    cdef void* _owner
    cdef Field _field
    cdef object _first, _more

cdef bint is_empty(Record record) noexcept
cdef int empty(Record record) except -1
cdef int hand_over(Record source, Record target) except -1
cdef bint is_listed(Elements elements) except -1
cdef Py_ssize_t size(Elements elements) except -1
@cython.locals(items=list)
cdef items_of(Elements elements)
cdef int link(Record child, parent, int place) except -1
@cython.locals(child=Record, elements=Elements, items=list)
cdef int relink(value, parent) except -1
cdef int relink_children(Record record, parent) except -1
