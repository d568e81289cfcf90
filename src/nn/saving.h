/* What groups save on a batch, for the planner. */
#ifndef SB_NN_SAVING_H
#define SB_NN_SAVING_H

#include "nn/model.h"

/* The fraction of a training pass's multiplications by weights that groups save. It needs only the
 * features' inverse indices, and takes the dense inputs to be all different. The model need not be
 * allocated. */
sb_status model_saving(const model *m, const feature_rows *features, int64_t sample_count,
                       double *saved);

#endif
