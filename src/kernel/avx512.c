/* The vector kernels on AVX-512F. Only these functions are compiled for it, so the rest of the
 * library runs on any x86-64. */
#include "kernel/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#define KERNEL static __attribute__((target("avx512f,avx2,fma")))
#define INLINE KERNEL inline __attribute__((always_inline))

typedef __m512 vector;
enum { LANES = 16 };

INLINE __mmask16 first_lanes(int64_t count)
{
    return (__mmask16)((1U << count) - 1);
}

INLINE vector load(const float *from, int64_t count)
{
    return count == LANES ? _mm512_loadu_ps(from) : _mm512_maskz_loadu_ps(first_lanes(count), from);
}

INLINE void store(float *to, vector v, int64_t count)
{
    if (count == LANES) {
        _mm512_storeu_ps(to, v);
    } else {
        _mm512_mask_storeu_ps(to, first_lanes(count), v);
    }
}

INLINE vector splat(float value)
{
    return _mm512_set1_ps(value);
}

INLINE vector multiply_add(vector a, vector b, vector c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vector square_root(vector v)
{
    return _mm512_sqrt_ps(v);
}

INLINE float sum_lanes(vector v)
{
    return _mm512_reduce_add_ps(v);
}

#include "kernel/vector/kernels.h"

const kernel_set AVX512_KERNELS = VECTOR_KERNELS("avx512");
#endif
