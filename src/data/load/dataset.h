/* A dataset is the rows to train, evaluate or test on, as one sequence over cache parts. */
#ifndef SB_DATA_LOAD_DATASET_H
#define SB_DATA_LOAD_DATASET_H

#include "base/random.h"
#include "data/cache/entry.h"
#include "data/load/holdout.h"

typedef struct dataset {
    const holdout *held; /* NULL if it has all the stored rows */
    split split;         /* which of them it has otherwise */
    int64_t row_count;
    const cache_part **parts; /* those that have rows */
    int64_t *part_ends;       /* in stored rows */
    int64_t part_count;
    parse_stats stored; /* summed over its files */
} dataset;

/* All rows of some files. */
sb_status dataset_init(arena *memory, entry_list files, dataset *d);

/* One split of such a dataset. The holdout must outlive it. */
static inline dataset dataset_split(dataset all, const holdout *held, split s)
{
    all.held = held;
    all.split = s;
    all.row_count = held->counts[s];
    return all;
}

static inline uint64_t dataset_digest(const dataset *d)
{
    uint64_t of_choice = d->held ? d->held->digests[d->split] : 0;
    return random_bits(d->stored.digest + of_choice, (uint64_t)d->row_count);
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

/* Calls `take` with each record of a range of its rows, in order. */
typedef sb_status record_taker(void *user, const uint32_t *record);
sb_status dataset_scan(const dataset *d, range rows, record_taker *take, void *user);

#endif
