/* Seeded jobs whose model is a graph, and seeded weights for any model. */
#ifndef SB_TESTS_RANDOM_GRAPH_H
#define SB_TESTS_RANDOM_GRAPH_H

#include "job/job.h"
#include "nn/tensors.h"
#include "support/harness.h"

enum { GRAPH_TABLE_ROWS = 50 };

/* A job's data, tables and model, as lines of YAML. It has up to three labels of any loss, and
 * blocks of every type. A feature may be read by two tables, be a dense column too, be both a key
 * and an input, or be read by no block. */
const char *random_graph_job(dice *d, const char *precision_name);

/* Labels that suit their losses. Some are missing, and at times all are. */
sb_matrix random_labels(dice *d, const model_config *model, int64_t sample_count);

/* Weights that keep values near 1, biases that keep most ReLUs well on or well off, and labels'
 * scales near 1. */
void randomise_weights(dice *d, const tensor_list *tensors);

#endif
