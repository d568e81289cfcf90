/* What the training rows have taught about reading any row: the vocabularies, and the scaling of
 * the dense inputs. It is part of the model. */
#ifndef SB_DATA_ENCODE_CODEBOOK_H
#define SB_DATA_ENCODE_CODEBOOK_H

#include "base/dictionary.h"
#include "base/hash_index.h"
#include "base/overlay.h"
#include "job/job.h"

/* Value n has row n + 1. Row 0 is for all others. */
typedef struct vocabulary {
    hash_index codes;
    dictionary words; /* the same values; only the rank that stores them needs these */

    /* Only a served model has these: the values that deltas have appended to those above. */
    int64_t appended_count;
    overlay *appended_rows;  /* by code */
    overlay *appended_words; /* by number */
} vocabulary;

static inline int64_t vocabulary_size(const vocabulary *v)
{
    return v->codes.count + v->appended_count;
}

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

/* Makes a vocabulary of `old` and of the words from number `first` on, which must be new, at a cost
 * that follows those alone. The `codes` and `words` of `old` must outlive it. */
sb_status vocabulary_append(arena *memory, const vocabulary *old, const dictionary *words,
                            int64_t first, vocabulary *made);

/* A copy of the codebook whose vocabularies have all their values in `words`, for writing it. */
sb_status codebook_gather_words(arena *memory, const sb_job *job, const codebook *book,
                                codebook *whole);

/* Replaces each code by its row. Returns how many were not found. */
int64_t vocabulary_translate(const vocabulary *v, int64_t *codes, int64_t count);

int64_t codebook_bytes(const codebook *book, const sb_job *job);

#endif
