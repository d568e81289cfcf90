/* Loads a warm start into a network that has its starting weights. */
#ifndef SB_RUN_TRAIN_INHERIT_H
#define SB_RUN_TRAIN_INHERIT_H

#include "embed/collection.h"
#include "run/train/warm_start.h"

/* Local. The tables are new, and at the checkpoint's step. Rows that do not come over as they were
 * count as changed by the step after it. */
sb_status inherit_tables(const warm_start *warm, const sb_collection *tables);

/* Local. The list has `weight_count` tensors of weights, and then their state. */
sb_status inherit_model(const warm_start *warm, const slice_list *list, int64_t weight_count);

#endif
