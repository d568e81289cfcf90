/* Loading a collection's state. */
#ifndef SB_EMBED_STATE_LOAD_H
#define SB_EMBED_STATE_LOAD_H

#include "embed/state/arrays.h"

/* Collective. collection_enter, for every public function that overwrites a collection's state. It
 * refuses to in mid-step. */
sb_status state_enter_load(sb_collection *c, const char *function, sb_status local);

/* A new collection is loaded in place, through the slices of state_list. These two local calls
 * complete that. The second builds the keyed tables' hash indexes, and refuses keys that are out of
 * place. If the steps start anew, every key counts as seen in the first. */
void state_set_step(sb_collection *c, int64_t step);
sb_status state_adopt_keys(const sb_collection *c, bool starts_anew);

/* Stored arrays, under the names of LONE_TABLES. */
typedef struct state_source {
    /* Collective. Reads and verifies the slices, and fills those that have data. */
    sb_status (*read)(const void *subject, const slice_list *list);
    const void *subject;
    const char *path;  /* for messages */
    bool has_training; /* if not, it has STATE_WEIGHTS alone, and its step is 0 */
    int64_t step;
    uint64_t seed;
} state_source;

/* Collective. Replaces the state of a collection that is in use. It reads the source twice, and
 * changes nothing unless the first reading succeeds on all ranks. */
sb_status state_replace(sb_collection *c, const state_source *source);

/* A table of an earlier model, which may have had another number of rows. */
typedef struct old_table {
    int64_t rows; /* 0 if there was none */
    sb_dtype dtype;
    bool has_array[ARRAY_KIND_COUNT];
    sb_status (*read)(const void *subject, array_kind kind, tensor_slice wanted); /* local */
    const void *subject;
} old_table;

/* Local, for a new collection that notes its changes and is at the old model's step. Rows that do
 * not come over as they were count as changed by the next step. state_adopt_keys follows. */
sb_status state_inherit_table(const sb_collection *c, int64_t table, const old_table *old);

#endif
