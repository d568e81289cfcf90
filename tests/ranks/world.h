/* What the suites on several ranks share. Every rank runs every test, with the same seeds. */
#ifndef SB_TESTS_WORLD_H
#define SB_TESTS_WORLD_H

#include <shardbag.h>

#include "comm/transfer.h"
#include "support/batches.h"

extern sb_context *world;

/* Collective. Another context of all the ranks, on the same kind of transport as `world`. */
sb_status new_context(const sb_context_options *options, sb_context **context);

/* The seed that new_collection uses. */
enum { SEED = 5 };

/* The collection lasts to the end of the test. */
sb_collection *new_collection_of(sb_context *context, sb_collection_options options);
sb_collection *new_collection(sb_context *context, const sb_table *tables, int64_t count,
                              sb_optimizer optimizer, sb_dedup dedup);

/* For the collections that are made next. A small grain splits even a small step into tasks. */
void use_threads(int count, int64_t grain);

bool is_last_rank(void);

/* Whether LeakSanitizer ignores what this thread allocates next: for calls in which Open MPI leaks,
 * and for the buffers that a broken context keeps. */
void ignore_leaks(bool ignores);

/* Collective. A path in rank 0's scratch folder. */
const char *common_path(const char *name);

sb_shard shard_at(const sb_collection *c, int64_t index);

sb_matrix new_matrix(int64_t rows, int64_t columns);

sb_status forward(sb_collection *c, sb_batch_arrays arrays, sb_matrix pooled);

#endif
