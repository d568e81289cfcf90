/* Judges a column of numbers. */
#ifndef SB_STARTER_NUMBER_COLUMNS_H
#define SB_STARTER_NUMBER_COLUMNS_H

#include "starter/role.h"

/* Sets the role's order if the column has numbers. */
sb_status number_column_rank(const evidence *e, role *r);

/* Decides whether ranked numbers are a quantity, ids, perhaps both, or a saved index. */
sb_status number_column_judge(const evidence *e, role *r);

#endif
