/* Recognises columns of times. */
#ifndef SB_STARTER_TIME_COLUMNS_H
#define SB_STARTER_TIME_COLUMNS_H

#include "starter/role.h"

/* The order that the excerpt's dates need and show, or ORDER_UNSTATED. */
date_order time_columns_show_order(const data_excerpt *x);

/* Makes the role a time if the column has times as text. If they cannot be read, it is left out
 * with a warning. Any other column's role stays as it is. */
sb_status time_column_from_text(const evidence *e, role *r);

/* Makes the role a time if its ranked numbers are Unix times or packed dates. */
sb_status time_column_from_numbers(const evidence *e, role *r);

/* Whether they are too early for a log, as dates of birth or of release are. */
bool times_are_old(const data_excerpt *x, const ranking *seconds);

#endif
