/* What the loops need from C and cannot say in Python. */
#ifndef FASTONNX_PORTABLE_H
#define FASTONNX_PORTABLE_H

#include <stdint.h>
#include <string.h>

/* A function that returns `vectorized` is compiled for each width of vector, and the loader picks one for the
   processor. That takes glibc. Elsewhere it has the vectors that every processor has: SSE2 or NEON. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__clang__) && __clang_major__ >= 14
#define vectorized __attribute__((target_clones("avx512f", "avx2", "default"))) void
#elif defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 8
#define vectorized __attribute__((flatten, target_clones("avx512f", "avx2", "default"))) void
#elif defined(__GNUC__)
#define vectorized __attribute__((flatten)) void
#else
#define vectorized void
#endif

/* Unlike fmaxf, it gives NaN if either is. */
static inline float larger(float a, float b) {
    float ordered = a > b ? a : b;
    return a != a ? a : ordered;
}

static inline uint32_t bits_of(float number) {
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits) {
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

/* The next start of a cache line. */
static inline char *aligned(char *address) { return address + (64 - (uintptr_t)address % 64) % 64; }

/* Where an array's first element is, for as long as the array lives. */
static inline void *data_of(PyObject *array) {
    Py_buffer view;
    void *data;
    if (PyObject_GetBuffer(array, &view, PyBUF_STRIDES) < 0) return NULL;
    data = view.buf;
    PyBuffer_Release(&view);
    return data;
}

#endif
