/* The end of a graph. It hands out the logits, and starts the way back from the mean loss over the
 * samples of all ranks. */
#include "nn/logits.h"
#include "nn/ops/join.h"
#include "nn/ops/ops.h"

static range in_pass(const program *p, range rows)
{
    return (range){p->samples.begin + rows.begin, p->samples.begin + rows.end};
}

static sb_status forward(program *p, const instruction *i, range rows)
{
    program_kernels(p)->convert(as_typed(matrix_rows(p->pass->logits, in_pass(p, rows))),
                                value_rows(i->output, rows), NULL);
    return SB_OK;
}

static sb_status backward(program *p, const instruction *i, range rows)
{
    const pass *shared = p->pass;
    const double *label_weights = *(const double **)i->state;
    sb_matrix logits = as_floats(value_rows(i->output, rows));
    sb_matrix gradients = gradient_rows(i->output, rows);
    double share = 0;
    for (int64_t row = 0; row < logits.rows; row++) {
        int64_t sample = in_pass(p, rows).begin + row;
        const float *labels = matrix_row(shared->samples->labels, sample);
        double of_sample = (shared->samples->weights ? shared->samples->weights[sample] : 1) /
                           (double)shared->place.global_count;
        for (int64_t k = 0; k < logits.columns; k++) {
            float logit = matrix_row(logits, row)[k];
            double weight = of_sample * label_weights[k];
            matrix_row(gradients, row)[k] = (float)((probability_of(logit) - labels[k]) * weight);
            share += loss_of(logit, labels[k]) * weight;
        }
    }
    p->weight_gradients[shared->graph->tensors.float_count] += (float)share;
    return SB_OK;
}

/* Nothing else reads the logits, so it sets their gradient. */
static sb_status plan(program *p, const node *n, value **result)
{
    value_list inputs;
    SB_TRY(program_inputs(p, n, &inputs));
    SB_TRY(program_join(p, inputs, &p->domains.samples, SB_FP32, result));
    return program_add(p, n->operation, (value_list){result, 1}, *result, n->settings);
}

static const operation LOSS = {plan, .forward = forward, .backward = backward};

sb_status add_loss(graph *g, node_list logits, const double *label_weights)
{
    node_list output;
    return graph_add(g, (node){&LOSS, logits, logits.width, .settings = &label_weights},
                     sizeof label_weights, &output);
}
