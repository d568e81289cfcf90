/* Finds how a column of lists is written. */
#ifndef SB_STARTER_LIST_FORMS_H
#define SB_STARTER_LIST_FORMS_H

#include "starter/list_items.h"

/* Sets the separators in `*form` if the column has lists, and says whether it has. */
sb_status list_form_find(arena *memory, const data_excerpt *x, const excerpt_column *c,
                         list_form *form, bool *has_lists);

#endif
