/* Guesses what each column of a sample is for. */
#ifndef SB_STARTER_ROLES_H
#define SB_STARTER_ROLES_H

#include "starter/sample.h"

/* A column may be both a dense input and a table's feature. */
typedef struct role {
    const char *left_out; /* why the column is not used, or NULL */
    bool is_dense;
    bool has_table;
    bool is_hashed;
    bool is_nearly_numeric; /* mostly numbers, but some text keeps it from being dense */
} role;

/* Sets the separator of each column that looks like lists. Returns whether there is any. */
bool roles_find_lists(file_sample *s);

/* Allocates a role for each column in `*roles`, which starts as NULL. The sample must have counted
 * its lists' items. Refuses a file that has nothing to learn from. */
sb_status roles_assign(arena *memory, const file_sample *s, role **roles);

#endif
