/* The dense models' forward pass, straight from its definition, in doubles. */
#ifndef SB_TESTS_REFERENCE_MODEL_H
#define SB_TESTS_REFERENCE_MODEL_H

#include "nn/model.h"

/* One sample's logit. The weights are found by their TorchRec names. No layer is wider than 64. */
double reference_logit(const sb_job *job, const tensor_list *weights, sb_matrix dense,
                       sb_matrix pooled);

#endif
