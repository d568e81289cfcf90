/* The vector kernels on AVX2 with FMA. Only these functions are compiled for it, so the rest of the
 * library runs on any x86-64. */
#include "kernel/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#define KERNEL static __attribute__((target("avx2,fma")))
#define INLINE KERNEL inline __attribute__((always_inline))

typedef __m256 vector;
enum { LANES = 8, PANEL_VECTORS = 2 };

/* Skipping zeros breaks even at about 72% on Zen 3. */
enum { SPARSE_PERCENT = 64 };

INLINE __m256i first_lanes(int64_t count)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE vector load(const float *from, int64_t count)
{
    return count == LANES ? _mm256_loadu_ps(from) : _mm256_maskload_ps(from, first_lanes(count));
}

INLINE void store(float *to, vector v, int64_t count)
{
    if (count == LANES) {
        _mm256_storeu_ps(to, v);
    } else {
        _mm256_maskstore_ps(to, first_lanes(count), v);
    }
}

INLINE vector load_bf16(const uint16_t *from)
{
    __m256i widened = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i_u *)from));
    return _mm256_castsi256_ps(_mm256_slli_epi32(widened, 16));
}

INLINE vector load_int8(const int8_t *from)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i_u *)from)));
}

INLINE void stream(float *to, vector v)
{
    _mm256_stream_ps(to, v);
}

INLINE void fence(void)
{
    _mm_sfence();
}

INLINE vector splat(float value)
{
    return _mm256_set1_ps(value);
}

INLINE vector multiply_add(vector a, vector b, vector c)
{
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vector at_least(vector least, vector v)
{
    return _mm256_max_ps(least, v);
}

INLINE unsigned nonzero_lanes(vector v)
{
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(v, splat(0), _CMP_NEQ_UQ));
}

INLINE vector square_root(vector v)
{
    return _mm256_sqrt_ps(v);
}

INLINE vector raise_to_magnitudes(vector largest, vector v)
{
    __m256i magnitudes = _mm256_castps_si256(v) & _mm256_set1_epi32(INT32_MAX);
    return _mm256_castsi256_ps(_mm256_max_epi32(_mm256_castps_si256(largest), magnitudes));
}

INLINE float sum_lanes(vector v)
{
    __m128 four = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

INLINE void sum_lanes_of_four(float *to, const vector *v)
{
    vector ab = _mm256_unpacklo_ps(v[0], v[1]) + _mm256_unpackhi_ps(v[0], v[1]);
    vector cd = _mm256_unpacklo_ps(v[2], v[3]) + _mm256_unpackhi_ps(v[2], v[3]);
    vector halves = _mm256_shuffle_ps(ab, cd, 0x44) + _mm256_shuffle_ps(ab, cd, 0xee);
    _mm_storeu_ps(to, _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1));
}

#include "kernel/sse.h"
#include "kernel/vector/kernels.h"

const kernel_set AVX2_KERNELS = VECTOR_KERNELS("avx2");
#endif
