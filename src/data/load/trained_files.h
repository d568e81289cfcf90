/* Files that a model has been trained on, and whether another file has their rows. */
#ifndef SB_DATA_LOAD_TRAINED_FILES_H
#define SB_DATA_LOAD_TRAINED_FILES_H

#include "base/hash_index.h"
#include "data/cache/entry.h"
#include "data/load/holdout.h"

/* `fingerprint` identifies the file under any job. `contents` and `passages` identify its rows in
 * any file, under a job that makes the same records. Each may be 0 or empty. */
typedef struct trained_file {
    uint64_t fingerprint; /* as in file_facts */
    uint64_t contents;    /* as in its parse_stats */
    const uint64_t *passages;
    int64_t passage_count; /* the lowest hashes of its passage_sample */
    held_fractions held;   /* the fractions that no run has trained on */
    bool heeds_horizon;    /* no run has trained on its rows above the lineage's horizon */
} trained_file;

/* The result points into the entry. */
static inline trained_file trained_file_of(const cache_entry *e, held_fractions held)
{
    return (trained_file){e->facts.fingerprint, e->parse_stats.rows ? e->parse_stats.contents : 0,
                          e->parse_stats.passages.hashes, e->parse_stats.passages.count,
                          .held = held};
}

/* What is known of all the trained files that have one hash. */
typedef struct trained_summary {
    held_fractions held;
    bool heeds_horizon;
    uint64_t highest_passage; /* the highest hash in any of their sketches */
} trained_summary;

typedef struct trained_index {
    hash_index hashes; /* fingerprints, contents and passages */
    trained_summary *summaries;
} trained_index;

sb_status trained_index_make(arena *memory, const trained_file *files, int64_t count,
                             trained_index *index);

typedef struct overlap {
    double fraction;       /* of the file's rows that the trained files have: an estimate */
    held_fractions unseen; /* the most that can be held out of it */
    bool heeds_horizon;    /* all the trained files that have its rows do */
} overlap;

overlap trained_index_overlap(const trained_index *index, const cache_entry *e);

#endif
