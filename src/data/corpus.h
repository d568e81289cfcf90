/* A job's data, ready to be read from the cache. */
#ifndef SB_DATA_CORPUS_H
#define SB_DATA_CORPUS_H

#include "data/cache.h"
#include "data/dealer.h"
#include "data/decoder.h"

typedef struct corpus {
    decoder decoder;
    dataset train;
    dataset eval;
    dataset test;
    findings findings;
    uint64_t digest;  /* of the training rows, and of what is joined to them */
    sb_table *tables; /* the job's, with the recipe's keys, and the sizes of the vocabularies */
} corpus;

/* Local. Where a job's cache is: where it says, or else in a run's folder. NULL if it says nothing
 * and there is no run. */
sb_status corpus_cache_folder(arena *memory, const sb_job *job, const char *run,
                              const char **folder);

/* Collective. Reads the joined files, and parses what the cache lacks of the others. */
sb_status corpus_open(arena *memory, const cache_request *request, const sb_job *job, corpus *c);

/* Collective. Gives an open corpus its codebook and tables. The training rows add to a `given`
 * codebook that is open, and with none they make one. Rank 0 then has all warnings. */
sb_status corpus_complete(arena *memory, sb_context *context, const codebook *given, corpus *c);

sb_row_counts corpus_row_counts(const corpus *c);

/* What each of so many ranks will hold of it. */
int64_t corpus_bytes(const corpus *c, int rank_count);

/* The largest batch that the run will have. */
int64_t corpus_batch_size(const corpus *c);

/* A dealer of its training rows. */
dealer corpus_dealer(arena *memory, sb_context *context, const corpus *c, int64_t batch_size);

/* Local. The first samples that the run trains on, for the planner. */
sb_status corpus_sample(arena *memory, const sb_context *context, const corpus *c, decoded *out);

#endif
