/* Guesses what each column of a sample is for. */
#ifndef SB_STARTER_ROLES_H
#define SB_STARTER_ROLES_H

#include "starter/sample.h"

/* A column may be both a dense input and a table's feature. */
typedef struct role {
    const char *left_out; /* why, or NULL */
    bool is_dense;
    bool has_table;
    bool is_hashed;
    bool is_nearly_numeric; /* and has a table only because of some text */
} role;

/* Gives a separator to each column whose whole cells look like lists. Returns whether any does. */
bool roles_find_lists(file_sample *s);

/* One for each column, in `*roles`, which starts as NULL. The sample has counted its lists' items.
 * Refuses a file that has nothing to learn from. */
sb_status roles_assign(arena *memory, const file_sample *s, role **roles);

#endif
