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

/* The mark between its items, or NULL. It was counted in whole cells. */
const char *role_list_separator(const column_sample *c);

/* Lists were counted in items. */
role role_of(const file_sample *s, const column_sample *c);

#endif
