/* Decides what each column of an excerpt is for. */
#ifndef SB_STARTER_ROLES_H
#define SB_STARTER_ROLES_H

#include "starter/role.h"

/* Allocates and fills in the evidence's `roles`. Sets `*event` to the column that says when each
 * row happened, or to NULL. Some column then has a table, unless all are left out. */
sb_status roles_assign(evidence *e, role **event);

#endif
