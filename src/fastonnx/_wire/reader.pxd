cimport cython
from libc.stdint cimport int64_t, uint64_t

cimport fastonnx._wire.buffer as buffers
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives
from fastonnx._wire.buffer cimport Buffer
from fastonnx._wire.layout cimport Field, Layout
from fastonnx._wire.primitives cimport address_t

cdef int _DEEPEST, _LONGEST_HEADER, OFFSET_BITS
cdef uint64_t NO_ORDER

@cython.final
cdef class Cursor:
    cdef Layout layout
    cdef Buffer buffer
    cdef address_t data
    cdef Py_ssize_t entry, start, position, stop
    cdef uint64_t bits
    cdef int64_t tag
    cdef int index

    @cython.locals(entry=Py_ssize_t, room=Py_ssize_t, tag=int, length=Py_ssize_t)
    cdef inline bint advance(self) except -1
    @cython.locals(index=int)
    cdef bint _advance_over_any(self) except -1
    @cython.locals(field=Field, number=int64_t)
    cdef int _index_of_enum(self, int index) except -1
    @cython.locals(data=address_t, stop=Py_ssize_t, tag=int, position=Py_ssize_t, number=Py_ssize_t, after=Py_ssize_t)
    cdef inline bint _read_small_field(self) noexcept
    @cython.locals(
        layout=Layout, origin=Py_ssize_t, seen=cython.uint, offsets=uint64_t, shift=int, last=int, ordered=bint,
        field=Field, offset=uint64_t,
    )
    cdef int64_t outline(self) except -1
    @cython.locals(width=int, offset=int, bits=uint64_t, byte=uint64_t)
    cdef uint64_t read_number(self, int wire_type) except? 99
    @cython.locals(byte=uint64_t)
    cdef inline uint64_t _read_varint(self, int longest) except? 255
    @cython.locals(offset=int, bits=uint64_t, byte=uint64_t)
    cdef uint64_t _read_long_varint(self, int longest) except? 255
    @cython.locals(tag=int64_t, wire_type=int, length=Py_ssize_t)
    cdef inline int _read_field(self, int depth) except -1
    cdef int _read_rare_field(self, int wire_type, int depth) except -1
    @cython.locals(inside=Cursor)
    cdef int _skip_group(self, int depth) except -1

@cython.locals(cursor=Cursor)
cdef Cursor open_cursor(Layout layout, Buffer buffer, Py_ssize_t start, Py_ssize_t stop)
@cython.locals(cursor=Cursor)
cdef Cursor open_packed(Cursor outer)
@cython.locals(cursor=Cursor, length=Py_ssize_t, count=Py_ssize_t, released=Py_ssize_t)
cdef Py_ssize_t count_packed(Cursor outer, Field field) except -1
cpdef validate(Layout layout, Buffer buffer)
@cython.locals(layout=Layout, stop=Py_ssize_t, field=Field)
cdef Py_ssize_t _validate_message(Cursor cursor, int depth, Py_ssize_t fetched) except -1
@cython.locals(cursor=Cursor, field=Field)
cdef tuple fields_around(Layout layout, Buffer buffer, Py_ssize_t position)
@cython.locals(cursor=Cursor, wire_type=int, data=object)
cpdef list split_fields(bytes encoded)
