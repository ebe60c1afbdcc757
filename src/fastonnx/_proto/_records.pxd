cimport cython
from libc.stdint cimport uint64_t

cimport fastonnx._proto._state as state
from fastonnx._proto._state cimport Elements, Record, mask_t
cimport fastonnx._wire.buffer as buffers
cimport fastonnx._wire.layout as kinds
from fastonnx._wire cimport primitives, reader
from fastonnx._wire.buffer cimport Blob, Buffer
from fastonnx._wire.layout cimport Field, Layout
from fastonnx._wire.primitives cimport address_t
from fastonnx._wire.reader cimport Cursor
from fastonnx._wire.writer cimport WireWriter

cdef int UNSCANNED, REGULAR, IRREGULAR, _DEEPEST
cdef mask_t _ALL_FIELDS
cdef Buffer NOTHING

cdef bint is_initialized(Record record) except -1
cdef int initialize(Record record, Layout layout, Buffer buffer, Py_ssize_t start, Py_ssize_t stop) except -1
cdef int point_at(Record record, Buffer buffer, Py_ssize_t start, Py_ssize_t stop) except -1
cdef int _set_span(Record record, Buffer buffer, Py_ssize_t start, Py_ssize_t stop) except -1
@cython.locals(record=Record)
cdef Record create(Layout layout, Buffer buffer, Py_ssize_t start, Py_ssize_t stop)
cdef int copy_knowledge(Record target, Record source) except -1
cdef int check_depth(int depth) except -1
cdef Cursor open_span(Record record)
cdef Cursor open_at(Record record, Field field)
cdef Py_ssize_t _start_of(Record record, int position) except -1
@cython.locals(earlier=mask_t, count=int)
cdef int _rank(Record record, Field field) noexcept
cdef get(Record record, Field field)
cdef _get_at(Record record, Field field, int position)
@cython.locals(position=int)
cdef int put(Record record, Field field, value) except -1
cdef _put_first(Record record, Field field, int position, value)
@cython.locals(outer=list)
cdef list _outer_slots(Record record)
@cython.locals(elements=Elements)
cdef Elements new_elements(owner, Field field, items)
@cython.locals(items=list)
cdef int _push(Elements elements, value) except -1
cdef mask_t present(Record record) except 0xFFFFFFFF
@cython.locals(cursor=Cursor, seen=mask_t, regular=bint)
cdef int _scan(Record record) except -1
@cython.locals(is_set=mask_t, position=int)
cdef stored(Record record, Field field)
@cython.locals(value=object, start=Py_ssize_t)
cdef _load(Record record, Field field, int position, bint is_set)
cdef slot(Record record, Field field)
cdef empty_items(Field field)
@cython.locals(data=address_t, tag=int, stop=Py_ssize_t, elements=Elements, text=object)
cdef _short_texts(Record record, Field field, Py_ssize_t start)
@cython.locals(cursor=Cursor, regular=bint, elements=Elements, value=object)
cdef _decode(Record record, Field field, Py_ssize_t start)
@cython.locals(child=Record)
cdef Record _child(Record parent, Field field, Buffer buffer, Py_ssize_t start, Py_ssize_t stop)
@cython.locals(cursor=Cursor, parts=list, buffer=Buffer)
cdef _decode_scattered(Record record, Field field)
@cython.locals(data=address_t)
cdef scalar(Cursor cursor, Field field)
cdef _number(uint64_t bits, Field field)
cdef bint is_packed_entry(Cursor cursor, Field field) noexcept
@cython.locals(numbers=Cursor)
cdef int append_scalars(list elements, Cursor cursor, Field field) except -1
@cython.locals(cursor=Cursor, numbers=Cursor, writer=WireWriter, pieces=list)
cdef Blob unpack(Record record, Field field)
cdef bint has(Record record, Field field) except -1
@cython.locals(cursor=Cursor, total=Py_ssize_t, elements=Elements)
cdef Py_ssize_t count(Record record, Field field) except -1
cdef int touch(Record record, Field field) except -1
@cython.locals(parent=Record, field=Field)
cdef int announce(Record record) except -1
@cython.locals(sibling=Field)
cdef int _select(Record record, Field field) except -1
cdef int _drop(Record record, Field field) except -1
cdef int store(Record record, Field field, value) except -1
cdef int clear(Record record, Field field) except -1
cdef bint is_untouched(Record record) noexcept
