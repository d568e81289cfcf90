/* Recognises amounts that are written so that training cannot read them. */
#ifndef SB_STARTER_AMOUNTS_H
#define SB_STARTER_AMOUNTS_H

#include "starter/role.h"

/* Whether all the column's values are numbers, perhaps with thousands marks, a currency or a unit.
 * Such a column is no list, though it has commas or spaces. */
bool amounts_fill(const data_excerpt *x, const excerpt_column *c);

/* If the column is mostly amounts, sets a warning that says what keeps it from being dense. */
sb_status amounts_explain(const evidence *e, role *r);

#endif
