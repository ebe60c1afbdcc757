cimport cython
from cpython.buffer cimport PyBuffer_Release, PyObject_GetBuffer
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.ref cimport Py_INCREF, PyObject
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memmove

cdef extern from "Python.h":
    ctypedef struct PyTypeObject:
        object (*tp_new)(PyTypeObject*, object, void*)
    Py_ssize_t Py_REFCNT(PyObject*)
    object PyType_GenericAlloc(PyTypeObject*, Py_ssize_t)
    PyObject** PySequence_Fast_ITEMS(object)
    object PyObject_Vectorcall(object, PyObject**, size_t, object)
    bint PyObject_IS_GC(object)
    bint PyObject_GC_IsTracked(object)
    void PyObject_GC_Track(void*)
    void PyObject_GC_UnTrack(void*)
    bytearray PyByteArray_FromStringAndSize(char*, Py_ssize_t)
    bytes PyBytes_FromStringAndSize(char*, Py_ssize_t)
    int PyByteArray_Resize(object, Py_ssize_t) except -1
    object PyUnicode_New(Py_ssize_t, unsigned int)
    Py_ssize_t PyUnicode_GET_LENGTH(object)
    bint PyUnicode_IS_ASCII(object)
    void* PyUnicode_DATA(object)

cdef extern from *:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #endif
    static inline void prefer_huge_pages(void *start, size_t size) {
    #ifdef MADV_HUGEPAGE
        size_t lead = (size_t)start % (size_t)getpagesize();
        if (size >= 4 << 20) madvise((char *)start - lead, size + lead, MADV_HUGEPAGE);
    #endif
    }
    """
    void prefer_huge_pages(void* start, size_t size)

ctypedef unsigned char* address_t

cdef list _recent_texts

@cython.locals(view=Py_buffer, address=address_t)
cdef address_t address_of(owner) except? NULL
cdef bytearray new_scratch(Py_ssize_t size)
cdef int grow_scratch(bytearray scratch, Py_ssize_t size) except -1
@cython.locals(size=Py_ssize_t, whole=bytes, target=address_t)
cdef bytes concatenated(list views)
cdef bytes bytes_at(address_t data, Py_ssize_t start, Py_ssize_t stop)
@cython.locals(length=Py_ssize_t, place=Py_ssize_t, raw=bytes, text=object)
cdef text_at(address_t data, Py_ssize_t start, Py_ssize_t stop)
@cython.locals(mixed=uint64_t, bits=uint64_t, word=uint64_t, position=Py_ssize_t)
cdef Py_ssize_t _hash_of_ascii(address_t data, Py_ssize_t length) noexcept
cdef Py_ssize_t ascii_length(text) noexcept
cdef void put_ascii(address_t target, Py_ssize_t position, text) noexcept
cdef void move(address_t target, Py_ssize_t position, address_t source, Py_ssize_t start, Py_ssize_t stop) noexcept
cdef bint same_bytes(
    address_t first, Py_ssize_t first_start, address_t second, Py_ssize_t second_start, Py_ssize_t length
) noexcept
cdef uint64_t to_unsigned(int64_t number) noexcept
cdef int64_t to_signed(uint64_t bits, int width) noexcept
@cython.locals(single=cython.float)
cdef double float_from_bits(uint32_t bits) noexcept
@cython.locals(single=cython.float, bits=uint32_t)
cdef uint32_t float_bits(double number) noexcept
cdef allocate(cls)
cdef blank(cls)
@cython.locals(count=Py_ssize_t)
cdef call(function, tuple arguments, tuple names)
cdef void untrack(container) noexcept
cdef void track(container) noexcept
@cython.locals(slots=list, index=Py_ssize_t)
cdef list empty_slots(Py_ssize_t count)
cdef void* borrow(owner) noexcept
cdef resolve(void* reference)
