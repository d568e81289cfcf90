/* A collection's state: its weights, optimizer state and keys as named arrays, and its step and
 * seed. Nothing in it depends on the plan or the number of ranks. */
#ifndef SHARDBAG_STATE_H
#define SHARDBAG_STATE_H

#include <shardbag/collection.h>

/* Gradients that await a step are no part of the state. So a load, a write or a commit is refused
 * while there are any, or while a lookup awaits its backward. Each discards an
 * sb_collection_forward that has had no backward. */

/* Checkpoints. */

typedef struct sb_checkpoint_options {
    size_t struct_size;
    /* The caller's own bytes, such as a dense model and a position in the data, or NULL. A save
     * reads rank 0's. A load fills them in on each rank that passes some, and fails unless the
     * checkpoint has just as many. */
    void *extra;
    int64_t extra_bytes;
} sb_checkpoint_options;

typedef struct sb_checkpoint_info {
    size_t struct_size;
    bool exists; /* if not, the rest is zero */
    int64_t step;
    int64_t ranks; /* that saved it */
    int64_t extra_bytes;
} sb_checkpoint_info;

/* Collective. Writes the whole state into `folder`, which all ranks must share: each rank its own
 * slices, with checksums. A checkpoint that is there is replaced by one rename, so a failure or a
 * kill leaves the old one or the new one. `options` may be NULL. Refuses a folder that is neither
 * empty nor such a checkpoint. Fails with SB_ERROR_IO if a write fails or another job is saving
 * there, and with SB_ERROR_DIVERGED if a value is not finite. */
SB_API sb_status sb_checkpoint_save(const sb_collection *collection, const char *folder,
                                    const sb_checkpoint_options *options);

/* Collective. Fills in `info`, whose struct_size is set, from the manifest alone. A folder that is
 * missing, or in which no save has finished, is no error. */
SB_API sb_status sb_checkpoint_inspect(sb_context *context, const char *folder,
                                       sb_checkpoint_info *info);

/* Collective, on any number of ranks and under any plan. Replaces the collection's whole state.
 * Tables are matched by name, and must have the saved rows, dim, kind of ids and type of optimizer.
 * `options` may be NULL. All is read and checked once before anything changes, so a mismatch
 * (SB_ERROR_INPUT) or damage (SB_ERROR_DAMAGED) leaves the collection as it was. If the second
 * reading fails, the message says that the collection is partly loaded. */
SB_API sb_status sb_checkpoint_load(sb_collection *collection, const char *folder,
                                    const sb_checkpoint_options *options);

/* Collective. The same for the one file of sb_collection_save, in which damage is SB_ERROR_INPUT.
 * A file without state suits any optimizer: it zeroes the optimizer's state and the step. */
SB_API sb_status sb_collection_load_into(sb_collection *collection, const char *path);

/* The arrays. */

/* A view of a collection's arrays. It serves until the collection steps, is loaded, takes another
 * view's commit, or gives a new id a row of a keyed table. */
typedef struct sb_state sb_state;

typedef enum sb_value_type {
    SB_VALUE_FP32,
    SB_VALUE_BF16,
    SB_VALUE_INT32,
    SB_VALUE_INT64
} sb_value_type;

typedef enum sb_array_role {
    SB_ARRAY_WEIGHT,
    SB_ARRAY_MEANS,   /* Adam's first moment */
    SB_ARRAY_SQUARES, /* Adam's second moment, or either Adagrad's sum of squares */
    /* The rest are the key arrays of a keyed table. */
    SB_ARRAY_KEYS,         /* each row's id */
    SB_ARRAY_LAST_SEEN,    /* the step that last saw that id, or 0 for a free row */
    SB_ARRAY_WAITING_KEYS, /* these three: the same for ids below min_count, and their uses */
    SB_ARRAY_WAITING_LAST_SEEN,
    SB_ARRAY_WAITING_COUNTS
} sb_array_role;

typedef struct sb_array {
    size_t struct_size;
    const char *name; /* as in "embedding_bags.items.weight"; it lasts as long as the view */
    int64_t table;
    sb_array_role role;
    sb_value_type type;
    int64_t dimensions; /* 1 or 2; a vector has one column */
    int64_t rows;
    int64_t columns;
    int64_t slice_count; /* on this rank; may be zero */
} sb_array;

/* A rectangle of an array, and its values. */
typedef struct sb_slice {
    size_t struct_size;
    int64_t array;
    int64_t first_row;
    int64_t rows;
    int64_t first_column;
    int64_t columns;
    sb_value_type type;
    bool is_copy; /* from sb_state_slice: another slice has the same values, and is not a copy */
    void *data;   /* row-major, with no gaps */
} sb_slice;

/* Local. The seed of the starting weights of new keys, and of the rounding of bf16 tables. */
SB_API uint64_t sb_collection_seed(const sb_collection *collection);

/* Local. The view shares the collection's weights and optimizer state, but has its own copy of the
 * key arrays, so that no write can break a keyed table. The caller destroys it, and does not use it
 * once the collection is gone. */
SB_API sb_status sb_state_create(sb_collection *collection, sb_state **state);

/* Local. The same, but with no copy: its key slices are the collection's own memory, which stays
 * current for as long as the collection lasts. After a write to them, the collection may take no
 * lookup and no step until the commit of some view has succeeded. */
SB_API sb_status sb_state_create_shared(sb_collection *collection, sb_state **state);

/* Local. Drops keys that were written and not committed. Accepts NULL. */
SB_API void sb_state_destroy(sb_state *state);

/* Local. Arrays are numbered from 0, alike on all ranks. */
SB_API int64_t sb_state_array_count(const sb_state *state);

/* Local. The number of the array with this name, or -1, which every other function refuses. */
SB_API int64_t sb_state_find_array(const sb_state *state, const char *name);

/* Local. Both fill in `description`, whose struct_size is set, and fail if an index is not below
 * its count. A slice's data may be read and written in place; all its copies must get the same. */
SB_API sb_status sb_state_array(const sb_state *state, int64_t array, sb_array *description);
SB_API sb_status sb_state_slice(const sb_state *state, int64_t array, int64_t index,
                                sb_slice *description);

/* Collective. Fills the data of `slice` from whichever ranks hold it. Each rank names its own array
 * and rectangle, or passes NULL. The type is the array's, but fp32 and bf16 may stand for each
 * other. Fails if a rectangle is not within its array, or the view no longer serves. */
SB_API sb_status sb_state_read(sb_state *state, const sb_slice *slice);

/* Collective, likewise. Writes the rectangle, and every copy of it. Where ranks overlap, one of
 * them counts. Also fails, with nothing written, for a value that is not finite or a negative
 * square. */
SB_API sb_status sb_state_write(sb_state *state, const sb_slice *slice);

/* Collective, after the writes. Gives the collection the view's keys, and this step and seed.
 * Fails, with none of those changed, if a key is in a row that its hash does not lead to, has two
 * rows, or was seen later than step + 1, or if the copies of a key array differ. */
SB_API sb_status sb_state_commit(sb_state *state, int64_t step, uint64_t seed);

/* Moving the state. */

/* Collective. Plans again, with `sample` and `batch_size` as in sb_collection_options, for tables
 * that were made before any batch was at hand. If a step would gain a tenth of its time, and a
 * millisecond or more, the whole state moves into a new collection, which replaces `*collection`.
 * The old one gives back its memory as the new one fills, and is then destroyed with its lookups.
 * Pins hold, and a collection that follows a plan file never moves.
 *
 * Fails as sb_collection_create does, or in mid-step, with nothing changed. A failure once the move
 * has begun loses the state, and leaves NULL. */
SB_API sb_status sb_collection_replan(sb_collection **collection, const sb_batch *sample,
                                      int64_t batch_size);

#endif
