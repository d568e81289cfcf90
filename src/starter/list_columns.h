/* Judges a column whose cells may have several items. */
#ifndef SB_STARTER_LIST_COLUMNS_H
#define SB_STARTER_LIST_COLUMNS_H

#include "starter/role.h"

/* Makes the role a list of ids or a vector, or leaves it out if its lists can be neither. The role
 * of a column with no lists stays as it is. */
sb_status list_column_judge(const evidence *e, role *r);

#endif
