/* What the training rows have taught about reading any row: the vocabularies, and the scaling of
 * the dense inputs. It is part of the model. */
#ifndef SB_DATA_CODEBOOK_H
#define SB_DATA_CODEBOOK_H

#include "core/dictionary.h"
#include "core/hash_index.h"
#include "job/job.h"

/* Value n has row n + 1. Row 0 is for all others. */
typedef struct vocabulary {
    hash_index codes;
    dictionary words; /* the same values; only the rank that stores them needs these */
} vocabulary;

typedef struct codebook {
    vocabulary *vocabularies; /* one for each table */
    int64_t dense_count;
    float *means; /* a dense input is (value - mean) * scale, or 0 if it is missing */
    float *scales;
    bool is_open;   /* the training rows are yet to add their values, */
    bool is_scaled; /* and unless it has this from earlier rows, to settle the scaling */
} codebook;

/* Whether the job has anything to learn from its rows. */
bool job_needs_codebook(const sb_job *job);

/* An open one, with empty vocabularies, and a scaling that changes nothing. */
sb_status codebook_init(arena *memory, const sb_job *job, codebook *book);

/* Adds a word that must be new. */
sb_status vocabulary_add(arena *memory, vocabulary *v, span word);

int64_t codebook_bytes(const codebook *book, const sb_job *job);

#endif
