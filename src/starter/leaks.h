/* Finds columns that give a label away. */
#ifndef SB_STARTER_LEAKS_H
#define SB_STARTER_LEAKS_H

#include "starter/role.h"

/* Leaves the column out, with a warning, if it alone nearly always tells one of the labels. */
sb_status leaks_review(const evidence *e, role *r);

#endif
