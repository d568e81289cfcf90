/* Finds or makes histories: lists of ids that share the table of the column that they come from. */
#ifndef SB_STARTER_HISTORIES_H
#define SB_STARTER_HISTORIES_H

#include "starter/role.h"

/* Gives each such list a `host`, in place of a table of its own. */
sb_status histories_share_tables(const evidence *e);

/* Sets data.history to each user's earlier items. `event` is the log's time, or NULL. */
sb_status histories_derive(const evidence *e, const char *user, const char *item, const role *event,
                           data_config *data);

/* Whether a list shares a table, or data.history makes one that does. */
bool histories_exist(const evidence *e);

#endif
