/* The codebook is what the training rows determine about reading any row: the vocabularies, the
 * buckets, and the scaling of the dense inputs. It is stored with the model.
 *
 * A codebook starts *open*: from codebook_init, or copied from the model that a run continues.
 * survey_learn then adds the training rows' values to it. One that is loaded to resume or to score
 * is not open, and no rows add to it. */
#ifndef SB_DATA_ENCODE_CODEBOOK_H
#define SB_DATA_ENCODE_CODEBOOK_H

#include "base/dictionary.h"
#include "base/hash_index.h"
#include "base/overlay.h"
#include "data/encode/dense_scaling.h"

/* The values that have a row of their own. Value n has row n + 1, and all others share row 0. */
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
    double **bounds; /* for each table with ids: quantile, those of its rows; NULL until known */
    dense_scaling dense;
    bool is_open; /* the training rows may add values to it */
} codebook;

/* Whether the job has a vocabulary, buckets, or dense inputs that are standardised or cut at
 * quantiles. */
bool job_needs_codebook(const sb_job *job);

/* Makes an open codebook, with empty vocabularies and a scaling that changes nothing. */
sb_status codebook_init(arena *memory, const sb_job *job, codebook *book);

/* Adds a word that must be new. */
sb_status vocabulary_add(arena *memory, vocabulary *v, span word);

/* Makes a vocabulary of `old` plus the `words` from number `first` on, which must be new. The cost
 * depends only on those words. The `codes` and `words` of `old` must outlive the result. */
sb_status vocabulary_append(arena *memory, const vocabulary *old, const dictionary *words,
                            int64_t first, vocabulary *made);

/* A copy of the codebook whose vocabularies have all their values in `words`, for writing it. */
sb_status codebook_gather_words(arena *memory, const sb_job *job, const codebook *book,
                                codebook *whole);

/* Replaces each code by its row. Returns how many were not found. A vocabulary of booleans takes
 * them in each usual letter case, unless zero_fraction is kept. */
int64_t vocabulary_translate(const vocabulary *v, const data_config *data, int64_t *codes,
                             int64_t count);

int64_t codebook_bytes(const codebook *book, const sb_job *job);

#endif
