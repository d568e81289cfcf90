/* A collection's state as a list of named arrays. Each array belongs to one table, and has a row
 * for each of that table's rows. Every file that holds tables is written from this list. */
#ifndef SB_EMBED_STATE_ARRAYS_H
#define SB_EMBED_STATE_ARRAYS_H

#include <shardbag/state.h>

#include "embed/collection.h"
#include "format/tensor_slices.h"

/* What the names of the arrays start with, unless a dense model surrounds the tables. */
#define LONE_TABLES "embedding_bags."

/* In the order in which files have them. */
typedef enum array_kind {
    ARRAY_WEIGHT,
    ARRAY_KEYS,
    ARRAY_LAST_SEEN,
    ARRAY_SCALES, /* these two are only in exports */
    ARRAY_ROWS,
    ARRAY_MEANS, /* from here on, only training needs them */
    ARRAY_SQUARES,
    ARRAY_CHANGED,
    ARRAY_WAITING_KEYS,
    ARRAY_WAITING_SEEN,
    ARRAY_WAITING_COUNTS,
    ARRAY_KIND_COUNT
} array_kind;

/* The list comes in two parts, each with all tables. */
typedef enum state_part {
    STATE_WEIGHTS, /* what a lookup reads: weights and keys */
    STATE_TRAINING
} state_part;

/* The end of an array's name, after its table's name and a dot. */
const char *array_suffix(array_kind kind);

/* Describes an array of a table under this optimizer. It has no columns if the table lacks it. */
sb_status table_array(arena *memory, const char *prefix, const sb_table *table,
                      sb_optimizer_type type, array_kind kind, tensor *t);

/* Local. Appends one part's arrays, and this rank's slices of them, which point into the
 * collection. Whoever fills them in calls state_adopt_keys next. */
sb_status state_list(arena *memory, const sb_collection *c, const char *prefix, state_part part,
                     slice_list *list);

#endif
