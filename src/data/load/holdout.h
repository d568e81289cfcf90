/* Which rows of the training files are held out to evaluate or test on. Every rank has the same
 * bitmaps, two bits for each row, with running counts that find a split's n-th row.
 *
 *   holdout_init --> filling (holdout_put) --holdout_finish--> finished (holdout_row)
 *
 * `counts`, `digests` and the blocks' running counts are valid only once it is finished. */
#ifndef SB_DATA_LOAD_HOLDOUT_H
#define SB_DATA_LOAD_HOLDOUT_H

#include <math.h>

#include "base/arena.h"

typedef enum split { SPLIT_TRAIN, SPLIT_EVAL, SPLIT_TEST, SPLIT_COUNT } split;

/* The fractions of some rows that are held out. */
typedef struct held_fractions {
    double eval;
    double test;
} held_fractions;

static inline held_fractions least_fractions(held_fractions a, held_fractions b)
{
    return (held_fractions){fmin(a.eval, b.eval), fmin(a.test, b.test)};
}

enum {
    HELD_WORD_ROWS = 64,
    HELD_BLOCK_WORDS = 8,
    HELD_BLOCK_ROWS = HELD_BLOCK_WORDS * HELD_WORD_ROWS
};

/* All its members have 64 bits, so ranks can add up the blocks that each has filled. */
typedef struct held_block {
    uint64_t eval[HELD_BLOCK_WORDS];
    uint64_t test[HELD_BLOCK_WORDS];
    int64_t eval_before; /* rows in the earlier blocks */
    int64_t test_before;
} held_block;

typedef struct holdout {
    int64_t row_count;
    held_block *blocks;
    int64_t block_count;
    int64_t counts[SPLIT_COUNT];
    uint64_t digests[SPLIT_COUNT]; /* of each split's bitmap; 0 if rows are held out by position */
} holdout;

/* All rows start as training rows. */
sb_status holdout_init(arena *memory, int64_t row_count, holdout *h);
void holdout_put(const holdout *h, int64_t row, split s);
void holdout_finish(holdout *h);

/* Fills and finishes a holdout as runs of format 1 did: one row from each stretch of 1 / fraction
 * rows. */
void holdout_by_position(holdout *h, held_fractions fractions);

static inline split holdout_split_of(const holdout *h, int64_t row)
{
    const held_block *block = &h->blocks[row / HELD_BLOCK_ROWS];
    int64_t word = row % HELD_BLOCK_ROWS / HELD_WORD_ROWS;
    int64_t bit = row % HELD_WORD_ROWS;
    return (split)((block->eval[word] >> bit & 1) * SPLIT_EVAL +
                   (block->test[word] >> bit & 1) * SPLIT_TEST);
}

/* The stored row that is row `number` of a split. */
int64_t holdout_row(const holdout *h, split s, int64_t number);

#endif
