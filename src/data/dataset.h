/* The rows to train, to evaluate or to test on, as one sequence over the parts of the cache. */
#ifndef SB_DATA_DATASET_H
#define SB_DATA_DATASET_H

#include "core/random.h"
#include "data/entry.h"

typedef enum split { SPLIT_TRAIN, SPLIT_EVAL, SPLIT_TEST, SPLIT_COUNT } split;

typedef struct dataset {
    split split;       /* which of the stored rows it has; SPLIT_TRAIN if none are held out */
    double fraction;   /* of the stored rows that are held out, or 0 */
    double test_share; /* of those */
    int64_t row_count;
    const cache_part **parts; /* those that have rows */
    int64_t *part_ends;       /* in stored rows */
    int64_t part_count;
    tally stored; /* the sum of its files' */
} dataset;

/* The members up to `test_share` are set, and the rest is zero. */
sb_status dataset_init(arena *memory, const cache_entry *entries, int64_t count, dataset *d);

static inline uint64_t dataset_digest(const dataset *d)
{
    return random_bits(d->stored.digest, (uint64_t)d->row_count);
}

/* The mean size of a record. */
static inline int64_t dataset_row_bytes(const dataset *d)
{
    return divide_up(d->stored.words * WORD_BYTES, max64(d->stored.rows, 1));
}

/* A reader that the arena releases. */
sb_status dataset_new_reader(arena *memory, part_reader **reader);

/* Adds a range of its rows to the list, which grows in `memory`. */
sb_status dataset_read(const dataset *d, part_reader *reader, range rows, arena *memory,
                       record_list *list);

#endif
