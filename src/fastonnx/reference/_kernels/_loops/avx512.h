/* Sixteen floats as one value, on which + and * work, for the compilers and processors that have such a type. */
#ifndef FASTONNX_AVX512_H
#define FASTONNX_AVX512_H

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f")))
#define avx512_inlined AVX512 __attribute__((always_inline)) inline void
#define avx512_function AVX512 void
#define has_avx512() __builtin_cpu_supports("avx512f")
#define prefetch(address) __builtin_prefetch(address, 0, 2)
#define spread _mm512_set1_ps
#define multiply_add _mm512_fmadd_ps
/* Of a NaN and a number, these instructions give their second operand. */
#define clamped(x, low, high) _mm512_min_ps(spread(high), _mm512_max_ps(spread(low), x))
#define load_lanes _mm512_loadu_ps
#define store_lanes _mm512_storeu_ps
typedef __m512 lanes;

/* The first `count` lanes. The others are not touched in memory, and are loaded as zeros. */
#define FIRST(count) ((__mmask16)((count) >= 16 ? 0xFFFF : (count) > 0 ? (1 << (count)) - 1 : 0))
#define load_first(address, count) _mm512_maskz_loadu_ps(FIRST(count), address)
#define store_first(address, value, count) _mm512_mask_storeu_ps(address, FIRST(count), value)

/* Lanes of a and b in turn, from lane `first` of each. */
AVX512 static inline lanes interleaved(lanes a, lanes b, int first) {
    __m512i order = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    return _mm512_permutex2var_ps(a, _mm512_add_epi32(order, _mm512_set1_epi32(first)), b);
}

#else /* Enough to compile what is then never called. */
#define avx512_inlined void
#define avx512_function void
#define has_avx512() 0
#define prefetch(address) ((void)(address))
#define spread(value) (value)
#define multiply_add(a, b, c) ((a) * (b) + (c))
#define clamped(x, low, high) (x)
#define load_lanes(address) (*(address))
#define store_lanes(address, value) (*(address) = (value))
#define load_first(address, count) load_lanes(address)
#define store_first(address, value, count) store_lanes(address, value)
#define interleaved(a, b, first) ((a) + (b))
typedef float lanes;
#endif

#endif
