/* Lets a list of ids share the table of the column that those ids come from. */
#ifndef SB_STARTER_HISTORIES_H
#define SB_STARTER_HISTORIES_H

#include "starter/role.h"

/* Gives each such list a `host`, in place of a table of its own. */
sb_status histories_share_tables(const evidence *e);

#endif
