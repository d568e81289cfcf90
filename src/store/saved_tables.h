/* The description of its tables that a saved collection, or a collection's checkpoint, holds. */
#ifndef SB_STORE_SAVED_TABLES_H
#define SB_STORE_SAVED_TABLES_H

#include "embed/collection.h"

typedef struct saved_tables {
    sb_table *tables;
    int64_t count;
    sb_optimizer optimizer;
} saved_tables;

/* As the text of a job file, with nothing that ties it to a number of ranks. */
sb_status saved_tables_emit(arena *memory, const sb_collection *c, span *text);

/* `source` names the text in errors. */
sb_status saved_tables_parse(arena *memory, const char *source, const char *text,
                             saved_tables *saved);

/* Refuses the first difference that would give the collection other arrays than the saved ones.
 * Optimizers count only `with_training` state. */
sb_status saved_tables_require_same(const saved_tables *saved, const sb_collection *c,
                                    bool with_training);

#endif
