/* Finds columns that give a label away. */
#ifndef SB_STARTER_LEAKS_H
#define SB_STARTER_LEAKS_H

#include "starter/role.h"

/* Leaves the column out, with a warning, if it alone nearly always tells one of the labels. Only
 * warns where the column could be innocent. */
sb_status leaks_review(const evidence *e, role *r);

#endif
