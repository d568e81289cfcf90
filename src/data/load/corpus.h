/* A job's data, ready to be read from the cache. */
#ifndef SB_DATA_LOAD_CORPUS_H
#define SB_DATA_LOAD_CORPUS_H

#include "data/cache/cache.h"
#include "data/encode/decoder.h"
#include "data/load/shuffler.h"
#include "data/load/splits.h"

#define CACHE_FOLDER "cache" /* in a run's, by default */

/* It must not move. */
typedef struct corpus {
    sb_job job; /* a copy, in which the rules for cells are settled */
    decoder decoder;
    entry_list files[SPLIT_COUNT];
    splits splits;
    data_warnings data_warnings;
    sb_table
        *tables; /* the job's, with the record_schema's keys, and the sizes of the vocabularies */
} corpus;

/* Local. Where a job's cache is: where it says, or else in a run's folder. NULL if it says nothing
 * and there is no run. */
sb_status corpus_cache_folder(arena *memory, const sb_job *job, const char *run,
                              const char **folder);

/* Collective. Reads the joined files, parses what the cache lacks of the others, and splits their
 * rows. `before` may be NULL. The job outlives the corpus. */
sb_status corpus_open(arena *memory, const cache_request *request, const sb_job *job,
                      const predecessor *before, corpus *c);

/* Local. Refuses an open corpus that would give a model or metrics that mean nothing. A run that
 * resumes cannot change its training rows, and is only warned of those. One of format 1 may also
 * keep its eval and test files. */
sb_status corpus_check(arena *memory, const predecessor *before, corpus *c);

/* Collective. Gives an open corpus its codebook and tables. The training rows add to a `given`
 * codebook that is open, and with none they make one. Rank 0 then has all warnings. */
sb_status corpus_complete(arena *memory, sb_context *context, const codebook *given, corpus *c);

sb_row_counts corpus_row_counts(const corpus *c);

/* What each of so many ranks will hold of it. */
int64_t corpus_bytes(const corpus *c, int rank_count);

/* The largest batch that the run will have. */
int64_t corpus_batch_size(const corpus *c);

/* A shuffler of its training rows. */
shuffler corpus_shuffler(arena *memory, sb_context *context, const corpus *c, int64_t batch_size);

/* Local. The first samples that the run trains on, for the planner. */
sb_status corpus_sample(arena *memory, const sb_context *context, const corpus *c, decoded *out);

#endif
