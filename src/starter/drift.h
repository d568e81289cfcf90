/* Finds the time of an excerpt's events, and the columns that drift with it. */
#ifndef SB_STARTER_DRIFT_H
#define SB_STARTER_DRIFT_H

#include "starter/role.h"

/* Sets `*event` to the column that says when each row happened, or to NULL. That is the job's
 * split_by, if it has one. Then takes from the other columns the uses that later data would spoil.
 */
sb_status drift_review(const evidence *e, role **event);

#endif
