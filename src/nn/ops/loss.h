/* The last node of a graph: the weighted sum of the labels' losses.
 *
 * An amount has a *scale*, so that it learns alike in any unit. That is the tensor labels.N.scale,
 * which holds a centre and a spread and is not trained. With z the output of the label's head:
 *
 *   loss      centre  spread              logit                 divisor of its loss
 *   squared   mean    standard deviation  centre + spread * z   spread * spread
 *   poisson   mean    root mean square    log(centre) + z       spread
 *
 * So a head that gives 0 predicts the mean, and its gradient is (prediction - label) / spread. */
#ifndef SB_NN_OPS_LOSS_H
#define SB_NN_OPS_LOSS_H

#include "job/job.h"
#include "nn/graph.h"

/* The config must outlive the graph. Each scale starts as one that changes nothing. */
sb_status add_loss(graph *g, node_list outputs, const model_config *config);

/* Sets the scale of a label in an allocated graph, if it is an amount. */
void loss_scale_label(const graph *g, int64_t label, double mean, double deviation);

/* Whether amounts of that mean and deviation can be learnt under the label's scale. */
bool loss_scale_suits(const graph *g, int64_t label, double mean, double deviation);

#endif
