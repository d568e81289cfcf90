/* A corpus is a job's data, ready to be read from the cache. It is made in this order:
 *
 *   corpus_open      the files are parsed, and their rows are split
 *   corpus_check     optional: data that would mislead is refused
 *   corpus_complete  it has its codebook, logs and `tables`, so its records can be decoded */
#ifndef SB_DATA_LOAD_CORPUS_H
#define SB_DATA_LOAD_CORPUS_H

#include "data/cache/cache.h"
#include "data/encode/decoder.h"
#include "data/load/event_logs.h"
#include "data/load/label_survey.h"
#include "data/load/shuffler.h"
#include "data/load/splits.h"

#define CACHE_FOLDER "cache" /* in a run's, by default */

/* It must not move, since its members point at each other. */
typedef struct corpus {
    sb_job job; /* a copy, with the rules for cells filled in */
    decoder decoder;
    entry_list files[SPLIT_COUNT];
    splits splits;
    event_sources event_sources; /* none unless the job has histories */
    label_survey labels;
    data_warnings data_warnings;
    sb_table *tables; /* from decoder_tables; NULL until it is complete */
} corpus;

/* Local. The folder of a job's cache: data.cache, or else one in the run's folder. NULL if there is
 * neither. */
sb_status corpus_cache_folder(arena *memory, const sb_job *job, const char *run,
                              const char **folder);

/* Collective. Reads the joined files, parses what the cache lacks of the others, and splits their
 * rows. `before` may be NULL. The job outlives the corpus. */
sb_status corpus_open(arena *memory, const cache_request *request, const sb_job *job,
                      const predecessor *before, corpus *c);

/* Local. Refuses an open corpus that would give a meaningless model or metrics. A resumed run
 * cannot change its training rows, so faults in those are only warnings. So are faults in the eval
 * and test files that a resumed run of format 1 has kept. */
sb_status corpus_check(arena *memory, const predecessor *before, corpus *c);

/* Collective. Gives an open corpus its codebook and tables. The training rows add to `given` if
 * that is open, and make a new codebook if it is NULL. Rank 0 then has all warnings. */
sb_status corpus_complete(arena *memory, sb_context *context, const codebook *given, corpus *c);

sb_row_counts corpus_row_counts(const corpus *c);

/* The memory that the corpus will take on each of `rank_count` ranks. */
int64_t corpus_bytes(const corpus *c, int rank_count, int node_count);

/* The largest batch that the run will have. */
int64_t corpus_batch_size(const corpus *c);

/* A shuffler of its training rows. */
shuffler corpus_shuffler(arena *memory, sb_context *context, const corpus *c, int64_t batch_size);

/* Local. The first samples that the run trains on, for the planner. */
sb_status corpus_sample(arena *memory, const sb_context *context, const corpus *c, decoded *out);

#endif
