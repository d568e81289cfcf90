/* Fills and searches a holdout. A split's n-th row is found by bisecting the blocks, and then
 * counting the bits of one. */
#include "data/load/holdout.h"

#include <assert.h>

#include "base/numbers.h"
#include "base/random.h"

sb_status holdout_init(arena *memory, int64_t row_count, holdout *h)
{
    *h = (holdout){.row_count = row_count, .block_count = divide_up(row_count, HELD_BLOCK_ROWS)};
    return RESERVE(memory, h->blocks, h->block_count);
}

void holdout_put(const holdout *h, int64_t row, split s)
{
    held_block *block = &h->blocks[row / HELD_BLOCK_ROWS];
    int64_t word = row % HELD_BLOCK_ROWS / HELD_WORD_ROWS;
    block->eval[word] |= (uint64_t)(s == SPLIT_EVAL) << row % HELD_WORD_ROWS;
    block->test[word] |= (uint64_t)(s == SPLIT_TEST) << row % HELD_WORD_ROWS;
}

static uint64_t bits_of(const held_block *block, int word, split s)
{
    if (s == SPLIT_TRAIN) {
        return ~(block->eval[word] | block->test[word]);
    }
    return s == SPLIT_EVAL ? block->eval[word] : block->test[word];
}

void holdout_finish(holdout *h)
{
    int64_t eval = 0;
    int64_t test = 0;
    memset(h->digests, 0, sizeof h->digests);
    for (held_block *block = h->blocks; block < h->blocks + h->block_count; block++) {
        block->eval_before = eval;
        block->test_before = test;
        for (int word = 0; word < HELD_BLOCK_WORDS; word++) {
            eval += __builtin_popcountll(block->eval[word]);
            test += __builtin_popcountll(block->test[word]);
            for (split s = 0; s < SPLIT_COUNT; s++) {
                h->digests[s] = random_bits(h->digests[s], bits_of(block, word, s));
            }
        }
    }
    h->counts[SPLIT_TRAIN] = h->row_count - eval - test;
    h->counts[SPLIT_EVAL] = eval;
    h->counts[SPLIT_TEST] = test;
}

/* The row that is held out of stretch `number`. Stored runs depend on it, so it must never change.
 * With a fraction at or near 0, the row lies past the end of every file. */
static int64_t row_held_of_stretch(int64_t number, double fraction)
{
    const double past_all_rows = 0x1p62;
    if (fraction == 0) {
        return (int64_t)past_all_rows;
    }
    double first = ceil((double)number / fraction);
    double size = ceil((double)(number + 1) / fraction) - first;
    return (int64_t)fmin(first + floor(random_unit(0, (uint64_t)number) * size), past_all_rows);
}

/* The test rows are held out of the held-out rows. */
void holdout_by_position(holdout *h, held_fractions fractions)
{
    double both = fractions.eval + fractions.test;
    int64_t tested = 0;
    for (int64_t held = 0; row_held_of_stretch(held, both) < h->row_count; held++) {
        bool is_test = held == row_held_of_stretch(tested, fractions.test / both);
        holdout_put(h, row_held_of_stretch(held, both), is_test ? SPLIT_TEST : SPLIT_EVAL);
        tested += is_test;
    }
    holdout_finish(h);
    memset(h->digests, 0, sizeof h->digests);
}

static int64_t rows_before(const holdout *h, int64_t block_number, split s)
{
    const held_block *block = &h->blocks[block_number];
    if (s == SPLIT_TRAIN) {
        return block_number * HELD_BLOCK_ROWS - block->eval_before - block->test_before;
    }
    return s == SPLIT_EVAL ? block->eval_before : block->test_before;
}

int64_t holdout_row(const holdout *h, split s, int64_t number)
{
    assert(number < h->counts[s]);
    range open = {0, h->block_count};
    while (range_size(open) > 1) {
        int64_t middle = open.begin + range_size(open) / 2;
        open = rows_before(h, middle, s) <= number ? (range){middle, open.end}
                                                   : (range){open.begin, middle};
    }
    int64_t skipped = number - rows_before(h, open.begin, s);
    int word = 0;
    uint64_t bits = bits_of(&h->blocks[open.begin], word, s);
    while (__builtin_popcountll(bits) <= skipped) {
        skipped -= __builtin_popcountll(bits);
        bits = bits_of(&h->blocks[open.begin], ++word, s);
    }
    for (; skipped > 0; skipped--) {
        bits &= bits - 1;
    }
    return open.begin * HELD_BLOCK_ROWS + (int64_t)word * HELD_WORD_ROWS + __builtin_ctzll(bits);
}
