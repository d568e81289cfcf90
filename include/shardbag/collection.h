/* Embedding tables sharded over the ranks of a context. sb_collection_forward, _backward, _evaluate
 * and _prefetch are the short way to do one lookup a step; shardbag/lookup.h has the general one.
 *
 * A child of fork() does not inherit the tables' memory, and may call only sb_collection_destroy,
 * which does nothing there. */
#ifndef SHARDBAG_COLLECTION_H
#define SHARDBAG_COLLECTION_H

#include <shardbag/batch.h>
#include <shardbag/context.h>
#include <shardbag/table.h>

typedef struct sb_collection sb_collection;

typedef struct sb_collection_options {
    size_t struct_size;
    const sb_table *tables;
    int64_t table_count;
    const sb_optimizer *optimizer;
    uint64_t seed;
    const sb_sharding *sharding; /* if not NULL, overrides every table's own, and its pins */
    sb_dedup dedup;

    /* For the planner. It measures rank 0's sample, and without one goes by the tables' hints. */
    const sb_batch *sample; /* typical samples in their order, best a step's worth; or NULL */
    int64_t batch_size;     /* samples in a step, over all ranks; default 1024 */
    const char *profile;    /* a file from sb_calibrate, or NULL for default rates */
    const char *plan;       /* a plan file to follow instead, or NULL; excludes `sharding` */

    /* With SB_BF16, pooled vectors and their gradients take half the bytes to another rank, or in
     * two levels to another node. Results then depend on the plan, within that rounding. */
    sb_dtype wire_dtype;
} sb_collection_options;

/* A rectangle of a table that lives on this rank. */
typedef struct sb_shard {
    size_t struct_size;
    int64_t table; /* an index into the options' tables */
    int64_t first_row;
    sb_matrix weights; /* the collection's own memory, which the caller may read and write */
    int64_t first_column;
    bool is_replica; /* every rank has it, and must write the same to it */
    uint16_t *bf16;  /* of a bf16 table: the weights, laid out as `weights`, which has no data */

    /* Of a keyed table, for each row: its id, and the step that last saw it, or 0 if it is free. */
    const int64_t *keys;
    const int32_t *last_seen;
} sb_shard;

/* What an unpooled table gave one of its features. All of it is the collection's own memory. */
typedef struct sb_sequence {
    size_t struct_size;
    const int64_t *offsets; /* [samples + 1]: a sample has the rows up to the next one's offset */
    sb_matrix vectors;      /* for each sample in turn, a row for each id of its bag, in order */
    sb_matrix gradient;     /* zeros of that shape to fill in, or empty after an evaluation */
} sb_sequence;

/* Collective. Plans the shards, and allocates and initialises this rank's. The starting weights
 * depend on neither the plan nor the number of ranks. Fails if a description is invalid, the ranks'
 * options differ, or the tables do not fit. */
SB_API sb_status sb_collection_create(sb_context *context, const sb_collection_options *options,
                                      sb_collection **collection);

typedef struct sb_save_options {
    size_t struct_size;
    /* Also write all that training needs to go on as if unbroken: the optimizers' state, the step,
     * the seed, and the ages and counts of keyed ids. TorchRec's state_dict has no such tensors. */
    bool with_state;
} sb_save_options;

/* Collective. Writes the tables' descriptions and weights, and the optimizer's description, as one
 * safetensors file. All ranks write into it, so `path` must lead to the same file on all. The file
 * takes its name only once it is whole. `options` may be NULL. A failed write is SB_ERROR_IO. */
SB_API sb_status sb_collection_save(const sb_collection *collection, const char *path,
                                    const sb_save_options *options);

/* Collective, on any number of ranks. Makes a collection of a saved one's tables and weights, with
 * a new plan. `options` may be NULL, and has no tables; without an optimizer in it the saved one is
 * used. Saved state is taken over, with its seed, and then another type of optimizer is refused.
 * Fails if the file is damaged, or is not a saved collection. */
SB_API sb_status sb_collection_load(sb_context *context, const char *path,
                                    const sb_collection_options *options,
                                    sb_collection **collection);

/* Local, except that it waits for the ids of lookups that have begun. Their handles, and any kept
 * gradients, go with it. Accepts NULL. */
SB_API void sb_collection_destroy(sb_collection *collection);

/* Local. Tables are numbered from 0, in the order of the options. */
SB_API int64_t sb_collection_table_count(const sb_collection *collection);

/* Local. The number of the table with this name, or -1, which every other function refuses. */
SB_API int64_t sb_collection_find_table(const sb_collection *collection, const char *name);

/* Local. Fills in `description`, whose struct_size is set, with every default filled in. Its names
 * last as long as the collection. Fails if `index` is not below the count. */
SB_API sb_status sb_collection_table(const sb_collection *collection, int64_t index,
                                     sb_table *description);

/* Local. The columns of the pooled output: the tables in order, and each table's features in order.
 * Unpooled tables have none. */
SB_API int64_t sb_collection_width(const sb_collection *collection);

/* Local. Sets `part` to the columns of `whole`, a pooled output or its gradient, that belong to one
 * feature of a table. Nothing is copied. Fails if `whole` is not of the collection's width, or the
 * table has no such pooled feature. */
SB_API sb_status sb_collection_columns(const sb_collection *collection, int64_t table,
                                       int64_t feature, sb_matrix whole, sb_matrix *part);

/* Collective. Pools this rank's batch into `pooled`, which is [samples, width]. Ranks may hold
 * different numbers of samples, or none, and may mix plain and variable batches. Keys are matched
 * by name. If any rank's batch is invalid, all ranks fail and the collection stays usable. The
 * batch is not read after the call returns. NULL on all ranks stands for the prefetched batch,
 * which stays prefetched if the call fails. An earlier forward that has had no backward is
 * discarded. */
SB_API sb_status sb_collection_forward(sb_collection *collection, const sb_batch *batch,
                                       sb_matrix pooled);

/* Collective. The same lookup, for an output that needs no gradient. It sets nothing aside for a
 * backward, and none can follow: not even that of an earlier forward. */
SB_API sb_status sb_collection_evaluate(sb_collection *collection, const sb_batch *batch,
                                        sb_matrix pooled);

/* Local. Fills in `description`, whose struct_size is set, for one of the features of a table with
 * SB_POOLING_NONE. It is that of the last forward or evaluation, and lasts until the next. The
 * batch's weights multiply the vectors. Fails if that lookup failed, or there is no such feature.
 */
SB_API sb_status sb_collection_sequence(const sb_collection *collection, int64_t table,
                                        int64_t feature, sb_sequence *description);

/* Collective. Reads the gradients of the last forward's output and sequences, and takes a step as
 * sb_collection_step does: each row that is in a bag of some sample is updated once. Fails, with no
 * weight changed, if the shape differs or that forward failed or has had its backward.
 *
 * Fails with SB_ERROR_DIVERGED if any rank's gradient has a NaN or an infinity, or if finite ones
 * would overflow a weight or its optimizer state. Then no weight, state or step count has changed,
 * and the next call may be another backward for the same forward, or a new forward. */
SB_API sb_status sb_collection_backward(sb_collection *collection, sb_matrix gradient);

/* Local. The number of steps so far, with those of a state that was loaded. */
SB_API int64_t sb_collection_steps(const sb_collection *collection);

/* Collective. From now on every table's learning rate is this multiple of its optimizer's `lr`, as
 * for a warm-up or a decay. It starts as 1, and is not saved. Fails unless it is from 0 to 10^6,
 * and the same on all ranks. */
SB_API sb_status sb_collection_set_lr_scale(sb_collection *collection, double scale);

/* Collective. Gives one table a new learning rate, eps, weight decay and betas, from the next step
 * on. sb_collection_table shows them, and they are saved. Fails if the description is invalid, has
 * another type than the table's optimizer, or differs between the ranks. */
SB_API sb_status sb_collection_set_optimizer(sb_collection *collection, int64_t table,
                                             const sb_optimizer *optimizer);

/* Collective. Validates a later step's batch and begins to send it to the owners, so that it
 * travels during the caller's own work; see sb_context_progress. Its place is between a forward and
 * its backward. Rows are read only by the forward that takes it, so results are those without it.
 * The batch is not read after the call returns. Fails if a batch is invalid, or one is prefetched
 * already. */
SB_API sb_status sb_collection_prefetch(sb_collection *collection, const sb_batch *batch);

/* Collective, on one table, with each rank's own ids. Fills `rows`, which is [ids, dim]. An id that
 * a keyed table has no row for gives zeros. `found` has room for a flag for each id, or is NULL. */
SB_API sb_status sb_collection_read_rows(sb_collection *collection, int64_t table, sb_ints ids,
                                         sb_matrix rows, bool *found);

/* Collective, likewise. Sets the rows, also of a frozen table, and leaves their optimizer state. Of
 * equal ids the last one of the highest rank counts. A keyed table admits new ids at once, as seen
 * in the coming step. Fails with nothing written for an id out of range or a value that is not
 * finite, and with all else written if a full group turned an id away. */
SB_API sb_status sb_collection_write_rows(sb_collection *collection, int64_t table, sb_ints ids,
                                          sb_matrix rows);

/* Collective. Fills in `counts`, whose struct_size is set. Fails unless the table is keyed. */
SB_API sb_status sb_collection_key_counts(const sb_collection *collection, int64_t table,
                                          sb_key_counts *counts);

/* Local. The number of shards on this rank, which may be zero. */
SB_API int64_t sb_collection_shard_count(const sb_collection *collection);

/* Local. Fills in `description`, whose struct_size is set. Fails if `index` is not below the count.
 */
SB_API sb_status sb_collection_shard(const sb_collection *collection, int64_t index,
                                     sb_shard *description);

#endif
