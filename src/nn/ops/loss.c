/* The end of a graph. It hands out the logits, and starts the way back from the mean loss over the
 * samples of all ranks. */
#include "nn/ops/loss.h"

#include <float.h>

#include "job/labels.h"
#include "nn/logits.h"
#include "nn/ops/join.h"

/* One wild sample, or an exponential that has overshot, must not overflow the optimizers' state. */
static const double MOST_GRADIENT = 1e4;

/* A scale suits amounts whose spread about its centre is within this factor of its own. */
static const double MOST_MISFIT = 30;

enum { CENTRE, SPREAD, SCALE_FLOATS };

static const float NO_SCALE[][SCALE_FLOATS] = {
    [LOSS_LOGISTIC] = {0, 1}, [LOSS_SQUARED] = {0, 1}, [LOSS_POISSON] = {1, 1}};

typedef struct loss_settings {
    const model_config *config;
    dense_tensor *scales[SB_MAX_LABELS]; /* NULL unless the label is an amount */
} loss_settings;

/* A label's logit is shift + stretch * its head's output. */
typedef struct scaling {
    double shift;
    double stretch;
    double spread;
} scaling;

static scaling scaling_of(const loss_settings *s, int64_t label)
{
    loss_kind loss = s->config->label_losses[label];
    const float *scale = s->scales[label] ? s->scales[label]->weights.data : NO_SCALE[loss];
    return loss == LOSS_POISSON ? (scaling){log((double)scale[CENTRE]), 1, scale[SPREAD]}
                                : (scaling){scale[CENTRE], scale[SPREAD], scale[SPREAD]};
}

static range in_pass(const program *p, range rows)
{
    return (range){p->samples.begin + rows.begin, p->samples.begin + rows.end};
}

static sb_status forward(program *p, const instruction *i, range rows)
{
    sb_matrix outputs = as_floats(value_rows(i->output, rows));
    sb_matrix logits = matrix_rows(p->pass->logits, in_pass(p, rows));
    for (int64_t k = 0; k < outputs.columns; k++) {
        scaling by = scaling_of(i->state, k);
        for (int64_t row = 0; row < outputs.rows; row++) {
            matrix_row(logits, row)[k] =
                (float)(by.shift + by.stretch * matrix_row(outputs, row)[k]);
        }
    }
    return SB_OK;
}

/* Sets the gradients of one label's outputs, and returns those rows' share of the loss. */
static double backward_label(const program *p, const instruction *i, range rows, int64_t k)
{
    const loss_settings *settings = i->state;
    const samples *all = p->pass->samples;
    const loss_function *f = &LOSSES[settings->config->label_losses[k]];
    scaling by = scaling_of(settings, k);
    sb_matrix outputs = as_floats(value_rows(i->output, rows));
    sb_matrix gradients = gradient_rows(i->output, rows);
    double share = 0;
    for (int64_t row = 0; row < outputs.rows; row++) {
        int64_t sample = in_pass(p, rows).begin + row;
        double label = matrix_row(all->labels, sample)[k];
        if (isnan(label)) {
            matrix_row(gradients, row)[k] = 0;
            continue;
        }
        double logit = by.shift + by.stretch * matrix_row(outputs, row)[k];
        double weight = (all->weights ? all->weights[sample] : 1) /
                        (double)p->pass->place.global_count * settings->config->label_weights[k];
        double slope = (f->link(logit) - label) / by.spread;
        slope = fabs(slope) > MOST_GRADIENT ? copysign(MOST_GRADIENT, slope) : slope;
        matrix_row(gradients, row)[k] = (float)(slope * weight);
        share += f->loss(logit, label) * weight;
    }
    return share / (by.stretch * by.spread);
}

static sb_status backward(program *p, const instruction *i, range rows)
{
    const loss_settings *settings = i->state;
    double share = 0;
    for (int64_t k = 0; k < settings->config->label_count; k++) {
        share += backward_label(p, i, rows, k);
    }
    p->weight_gradients[p->pass->graph->tensors.float_count] += (float)share;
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

sb_status add_loss(graph *g, node_list outputs, const model_config *config)
{
    loss_settings settings = {.config = config};
    for (int64_t k = 0; k < config->label_count; k++) {
        if (loss_is_of_amount(config->label_losses[k])) {
            dense_tensor scale = dense_vector(SCALE_FLOATS, START_ZERO);
            scale.fixed = NO_SCALE[config->label_losses[k]];
            SB_TRY(arena_print(g->memory, &scale.name, "labels.%" PRId64 ".scale", k));
            SB_TRY(tensors_declare(g->memory, &g->tensors, scale, &settings.scales[k]));
        }
    }
    node_list logits;
    return graph_add(g, (node){&LOSS, outputs, outputs.width, .settings = &settings},
                     sizeof settings, &logits);
}

static const loss_settings *settings_of(const graph *g)
{
    return g->nodes[g->node_count - 1]->settings;
}

static double spread_for(loss_kind loss, double mean, double deviation)
{
    return loss == LOSS_POISSON ? hypot(mean, deviation) : deviation;
}

void loss_scale_label(const graph *g, int64_t label, double mean, double deviation)
{
    const loss_settings *settings = settings_of(g);
    loss_kind loss = settings->config->label_losses[label];
    const dense_tensor *t = settings->scales[label];
    double spread = spread_for(loss, mean, deviation);
    bool has_centre = loss != LOSS_POISSON || mean >= FLT_MIN;
    const float scale[] = {has_centre ? (float)mean : 1, spread >= FLT_MIN ? (float)spread : 1};
    for (model_use use = FOR_SCORES; t && use <= FOR_GRADIENTS; use++) {
        memcpy(tensor_weights(t, use).data, scale, sizeof scale);
    }
}

bool loss_scale_suits(const graph *g, int64_t label, double mean, double deviation)
{
    const loss_settings *settings = settings_of(g);
    if (!settings->scales[label]) {
        return true;
    }
    const float *scale = settings->scales[label]->weights.data;
    double spread = spread_for(settings->config->label_losses[label], mean, deviation);
    return hypot(mean - scale[CENTRE], deviation) <= MOST_MISFIT * scale[SPREAD] &&
           MOST_MISFIT * spread >= scale[SPREAD];
}
