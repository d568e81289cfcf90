/* The vector kernels on AVX-512 (F, BW and VL). Only these functions are compiled for it, so the
 * rest of the library runs on any x86-64. */
#include "kernel/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#define KERNEL static __attribute__((target("avx512f,avx512bw,avx512vl,avx2,fma")))
#define INLINE KERNEL inline __attribute__((always_inline))

typedef __m512 vector;
enum { LANES = 16, PANEL_VECTORS = 4 };

/* Lower than AVX2's, since a strip is half as deep, and so loads and stores its sums twice as
 * often. */
enum { SPARSE_PERCENT = 45 };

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

INLINE vector load_bf16(const uint16_t *from)
{
    __m512i widened = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i_u *)from));
    return _mm512_castsi512_ps(_mm512_slli_epi32(widened, 16));
}

INLINE vector load_int8(const int8_t *from)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i_u *)from)));
}

INLINE void stream(float *to, vector v)
{
    _mm512_stream_ps(to, v);
}

INLINE void fence(void)
{
    _mm_sfence();
}

INLINE vector splat(float value)
{
    return _mm512_set1_ps(value);
}

INLINE vector multiply_add(vector a, vector b, vector c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vector at_least(vector least, vector v)
{
    return _mm512_max_ps(least, v);
}

INLINE unsigned nonzero_lanes(vector v)
{
    return _mm512_cmp_ps_mask(v, splat(0), _CMP_NEQ_UQ);
}

INLINE vector square_root(vector v)
{
    return _mm512_sqrt_ps(v);
}

INLINE vector raise_to_magnitudes(vector largest, vector v)
{
    __m512i magnitudes = _mm512_castps_si512(v) & _mm512_set1_epi32(INT32_MAX);
    return _mm512_castsi512_ps(_mm512_max_epi32(_mm512_castps_si512(largest), magnitudes));
}

INLINE float sum_lanes(vector v)
{
    return _mm512_reduce_add_ps(v);
}

/* Transposes within each quarter while it adds, and then adds the quarters. */
INLINE void sum_lanes_of_four(float *to, const vector *v)
{
    vector ab = _mm512_unpacklo_ps(v[0], v[1]) + _mm512_unpackhi_ps(v[0], v[1]);
    vector cd = _mm512_unpacklo_ps(v[2], v[3]) + _mm512_unpackhi_ps(v[2], v[3]);
    vector all = _mm512_shuffle_ps(ab, cd, 0x44) + _mm512_shuffle_ps(ab, cd, 0xee);
    all += _mm512_shuffle_f32x4(all, all, 0x4e);
    _mm_storeu_ps(to, _mm512_castps512_ps128(all) + _mm512_extractf32x4_ps(all, 1));
}

#include "kernel/sse.h"
#include "kernel/vector/kernels.h"

const kernel_set AVX512_KERNELS = VECTOR_KERNELS("avx512");
#endif
