/* What the machine offers a rank. */
#ifndef SB_PLAN_TOPOLOGY_H
#define SB_PLAN_TOPOLOGY_H

#include "dist/context.h"

/* Collective. The bytes that every rank can spend on tables, dense model and data: nine tenths of
 * its share of its node's memory, or of its ulimit if that is less. All ranks get the smallest. */
sb_status topology_memory_budget(sb_context *context, int64_t *bytes);

#endif
