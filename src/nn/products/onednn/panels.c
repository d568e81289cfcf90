/* Packs panels in one pass over the weights. For 512 x 367 weights, oneDNN's own reorder runs four
 * to five times as many instructions. */
#include "nn/products/onednn/panels.h"

#ifdef HAVE_ONEDNN
#include <immintrin.h>

#include "base/bf16.h"

#define KERNEL static __attribute__((target("avx512f")))
#define INLINE KERNEL inline __attribute__((always_inline))

enum { LANES = 16 };

/* The bits of LANES weights of one row. Those outside the matrix are zero. */
INLINE __m512i load(sb_matrix weights, int64_t row, int64_t column)
{
    int64_t count = weights.columns - column;
    if (row >= weights.rows || count <= 0) {
        return _mm512_setzero_si512();
    }
    const float *from = matrix_row(weights, row) + column;
    return count >= LANES ? _mm512_loadu_si512(from)
                          : _mm512_maskz_loadu_epi32((__mmask16)((1U << count) - 1), from);
}

/* Leaves each float's nearest bf16 in its upper half. */
INLINE __m512i round_bits(__m512i bits)
{
    __m512 values = _mm512_castsi512_ps(bits);
    __mmask16 is_number = _mm512_cmp_ps_mask(values, values, _CMP_ORD_Q);
    __mmask16 is_odd = _mm512_test_epi32_mask(bits, _mm512_set1_epi32(0x10000));
    __m512i addend =
        _mm512_mask_blend_epi32(is_odd, _mm512_set1_epi32(0x7fff), _mm512_set1_epi32(0x8000));
    return _mm512_mask_add_epi32(_mm512_set1_epi32((int)float_bits(NAN)), is_number, bits, addend);
}

INLINE __m512i pair_up(__m512i even, __m512i odd)
{
    return _mm512_or_si512(_mm512_srli_epi32(round_bits(even), 16),
                           _mm512_and_si512(round_bits(odd), _mm512_set1_epi32(~0xffff)));
}

/* Of the 2 * LANES words of `low` and `high`, every second one from `first`. */
INLINE __m512i every_second(__m512i low, __m512i high, int first)
{
    __m512i evens = _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
    return _mm512_permutex2var_epi32(low, _mm512_add_epi32(evens, _mm512_set1_epi32(first)), high);
}

/* A round moves the lowest bit of a word's position to the top, so four swap row and column. */
INLINE void transpose(__m512i *rows)
{
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
        __m512i dealt[LANES];
#pragma GCC unroll 16
        for (int64_t i = 0; i < LANES; i++) {
            dealt[i] = every_second(rows[2 * i % LANES], rows[2 * i % LANES + 1], i >= LANES / 2);
        }
#pragma GCC unroll 16
        for (int64_t i = 0; i < LANES; i++) {
            rows[i] = dealt[i];
        }
    }
}

/* The word of an even row and a column, in a factor of `rows`. */
INLINE uint32_t *word_at(uint32_t *panels, int64_t rows, int64_t row, int64_t column)
{
    return panels + column / PANEL_COLUMNS * panel_words(rows) + row / 2 * PANEL_COLUMNS +
           column % PANEL_COLUMNS;
}

KERNEL void pack_as_it_is(uint32_t *panels, sb_matrix weights)
{
    int64_t rows = divide_up(weights.rows, PANEL_ROW_UNIT) * PANEL_ROW_UNIT;
    for (int64_t row = 0; row < rows; row += 2) {
        for (int64_t first = 0; first < weights.columns; first += PANEL_COLUMNS) {
            uint32_t *line = word_at(panels, rows, row, first);
#pragma GCC unroll 4
            for (int64_t i = 0; i < PANEL_COLUMNS; i += LANES) {
                _mm512_store_si512(line + i, pair_up(load(weights, row, first + i),
                                                     load(weights, row + 1, first + i)));
            }
        }
    }
}

/* Packs LANES columns and 2 * LANES rows of the factor, which are rows and columns of `weights`. */
INLINE void pack_transposed_block(uint32_t *to, sb_matrix weights, int64_t row, int64_t column)
{
    __m512i words[LANES];
#pragma GCC unroll 16
    for (int64_t i = 0; i < LANES; i++) {
        __m512i low = load(weights, column + i, row);
        __m512i high = load(weights, column + i, row + LANES);
        words[i] = pair_up(every_second(low, high, 0), every_second(low, high, 1));
    }
    transpose(words);
#pragma GCC unroll 16
    for (int64_t i = 0; i < LANES; i++) {
        _mm512_store_si512(to + i * PANEL_COLUMNS, words[i]);
    }
}

KERNEL void pack_transposed(uint32_t *panels, sb_matrix weights)
{
    int64_t rows = weights.columns;
    int64_t columns = divide_up(weights.rows, PANEL_COLUMNS) * PANEL_COLUMNS;
    for (int64_t column = 0; column < columns; column += LANES) {
        for (int64_t row = 0; row < rows; row += PANEL_ROW_UNIT) {
            pack_transposed_block(word_at(panels, rows, row, column), weights, row, column);
        }
    }
}

void panels_pack(uint32_t *panels, sb_matrix weights, orientation of_weights)
{
    if (of_weights == TRANSPOSED) {
        pack_transposed(panels, weights);
    } else {
        pack_as_it_is(panels, weights);
    }
}
#endif
