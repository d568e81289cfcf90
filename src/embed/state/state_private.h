/* The inside of a view of a collection's state. Only src/embed/state includes this file.
 *
 *     create --> OPEN --the collection steps, is loaded, or admits a key--> STALE
 *
 * A stale view cannot read, write or commit. Its own commit leaves a view open.
 *
 * 1. Slices of weights and optimizer state point into the collection.
 * 2. Slices of key arrays point to the view's own copies. The collection's keys change only in a
 *    commit, once they have been checked, so its hash index always matches them. A shared view
 *    has no copies, and leaves that to its caller. */
#ifndef SB_EMBED_STATE_STATE_PRIVATE_H
#define SB_EMBED_STATE_STATE_PRIVATE_H

#include "embed/collection_private.h"
#include "embed/state/arrays.h"
#include "embed/state/local_rows.h"

typedef struct state_array {
    int64_t table;
    array_kind kind;
    range slices; /* this rank's, as positions in the list */
} state_array;

struct sb_state {
    arena memory;
    sb_collection *collection;
    int64_t step; /* these two: the collection's, when the keys were copied */
    int64_t loads;
    int64_t admitted; /* the keys that this rank had admitted by then */
    slice_list list;
    state_array *arrays; /* for each tensor of the list */
    void **originals;    /* for each slice: the collection's keys that it stands for, or NULL */
};

/* state_list, which also describes each array in `*arrays`. */
sb_status state_list_arrays(arena *memory, const sb_collection *c, const char *prefix,
                            state_part part, slice_list *list, state_array **arrays);

/* The rectangle of an array that goes with any rank's shard. It has no data. */
tensor_slice array_rectangle(const sb_collection *c, int64_t table, const shard *s,
                             array_kind kind);

/* The same for one of this rank's shards, with its data. */
tensor_slice shard_array(const sb_collection *c, const owned_shard *s, array_kind kind);

/* Local. sb_state_create, for a view that the arena owns. */
sb_status state_open(arena *memory, sb_collection *c, sb_state **state);

sb_status view_check_array(const sb_state *state, int64_t array);
sb_status view_check_open(const sb_state *state);

/* By sb_value_type. */
extern const tensor_type VALUE_TYPES[SB_VALUE_INT64 + 1];

#endif
