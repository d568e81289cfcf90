/* Finds columns that give away a label of amounts or probabilities. */
#ifndef SB_STARTER_GRADED_LEAKS_H
#define SB_STARTER_GRADED_LEAKS_H

#include "starter/role.h"

typedef enum graded_leak {
    GRADED_NO_LEAK,
    GRADED_MAY_LEAK, /* it has many values, and may just be like an item, which tells its price */
    GRADED_LEAKS
} graded_leak;

sb_status graded_leak_find(const role *r, const excerpt_label *label, graded_leak *found);

#endif
