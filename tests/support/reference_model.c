/* Takes each sample through the model's circuit and back. Errors are carried along to first order,
 * as if they were independent. */
#include "support/reference_model.h"

#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "job/labels.h"
#include "support/circuit.h"
#include "support/harness.h"

static reference_scale scale_of_label(const tensor_list *tensors, int64_t label)
{
    const char *name = NULL;
    MUST(arena_print(&test_memory, &name, "labels.%" PRId64 ".scale", label));
    const float *scale = tensor_called(tensors, name)->weights.data;
    return (reference_scale){scale[0], scale[1]};
}

reference_model reference_model_create(const sb_job *job, const tensor_list *tensors,
                                       int64_t dense_inputs, int64_t longest_bag)
{
    int64_t count = tensors->float_count;
    reference_model r = {job, NEW(double, count), count,
                         circuit_of_job(job, tensors, dense_inputs, longest_bag), .scales = {{0}}};
    for (int64_t k = 0; k < job->model.label_count; k++) {
        if (loss_is_of_amount(data_label(&job->data, k).loss)) {
            r.scales[k] = scale_of_label(tensors, k);
        }
    }
    for (const dense_tensor *t = tensors->first; t; t = t->next) {
        for (int64_t i = 0; !t->fixed && i < t->rows * t->columns; i++) {
            r.weights[t->offset + i] = t->weights.data[i];
        }
    }
    return r;
}

typedef struct number {
    double value;
    double squared_error;
} number;

/* One sample's trip through the circuit. */
typedef struct trip {
    const reference_model *model;
    reference_request request;
    int64_t sample;
    number *values; /* this and the next for each cell */
    number *slopes;
} trip;

static inline void add_product(number *sum, number a, number b, double tolerance)
{
    double product = a.value * b.value;
    sum->value += product;
    sum->squared_error += a.squared_error * b.value * b.value +
                          b.squared_error * a.value * a.value +
                          tolerance * tolerance * product * product;
}

static estimate estimate_of(number n)
{
    return (estimate){n.value, sqrt(n.squared_error)};
}

static void add_estimate(estimate *sum, estimate added)
{
    *sum = (estimate){sum->value + added.value, sum->error + added.error};
}

/* Which elements are dropped is no part of a model's definition, so that is left to the kernel. */
static void set_masks(const trip *t)
{
    const circuit *c = t->model->circuit;
    for (int64_t layer = 0; layer < c->mask_count; layer++) {
        vector factors = c->masks[layer].factors;
        float *row = NEW(float, factors.count);
        for (int64_t i = 0; i < factors.count; i++) {
            row[i] = 1;
        }
        dropout_mask drawn = {t->request.use == FOR_GRADIENTS ? c->masks[layer].rate : 0,
                              random_bits(t->request.dropout_stream, (uint64_t)layer),
                              t->request.place.first_sample + t->sample};
        REFERENCE_KERNELS.dense.drop_out(as_typed(matrix_of(row, 1, factors.count)), drawn);
        for (int64_t i = 0; i < factors.count; i++) {
            t->values[factors.cells[i]].value = row[i] > 0 ? 1 / (1 - drawn.rate) : 0;
        }
    }
}

static const bag_vectors *bags_of_sample(const trip *t)
{
    return t->request.bags + t->sample * t->model->circuit->feature_count;
}

static void set_feature(const trip *t, const feature_cells *f, bag_vectors bag)
{
    assert(bag.count <= f->rows.count);
    for (int64_t i = 0; i < f->rows.count; i++) {
        t->values[f->rows.cells[i]].value = i < bag.count ? bag.numbers[i] : 0;
    }
    for (int64_t row = 0; row < f->is_present.count; row++) {
        bool is_present = row * f->dim < bag.count;
        t->values[f->is_present.cells[row]].value = is_present;
        t->values[f->sizes.cells[row]].value =
            is_present && bag.weights ? fabsf(bag.weights[row]) : (float)is_present;
    }
}

static void set_inputs(const trip *t)
{
    const circuit *c = t->model->circuit;
    for (int64_t i = 0; i < c->feature_count; i++) {
        set_feature(t, &c->features[i], bags_of_sample(t)[i]);
    }
    for (int64_t i = 0; i < c->dense.count; i++) {
        t->values[c->dense.cells[i]].value = matrix_row(t->request.samples->dense, t->sample)[i];
    }
    set_masks(t);
}

/* A curve's derivative, where it has this value. */
static number derivative_at(curve c, number y)
{
    return c == EXPONENTIAL ? y
                            : (number){-y.value * y.value, 4 * y.value * y.value * y.squared_error};
}

static number on_curve(curve c, number x)
{
    if (c == IDENTITY || (c == RELU && x.value > 0)) {
        return x;
    }
    if (c == RELU) {
        return (number){0, x.value * x.value < x.squared_error ? x.squared_error : 0};
    }
    number y = {.value = c == EXPONENTIAL ? exp(x.value) : x.value == 0 ? 0 : 1 / x.value};
    y.squared_error = x.squared_error * pow(derivative_at(c, y).value, 2);
    return y;
}

static bool is_skipped(const trip *t, const formula *f)
{
    return t->values[f->condition].value == 0;
}

/* Returns whether every ReLU is surely on or surely off. */
static bool go_forward(const trip *t)
{
    const circuit *c = t->model->circuit;
    bool is_sure = true;
    for (const formula *f = c->formulas; f < c->formulas + c->formula_count; f++) {
        number sum = {0};
        if (is_skipped(t, f)) {
            t->values[f->result] = sum;
            continue;
        }
        for (const term *p = c->terms + f->terms.begin; p < c->terms + f->terms.end; p++) {
            add_product(&sum, t->values[p->left], t->values[p->right], t->request.tolerance);
        }
        is_sure &= !(f->curve == RELU && sum.value * sum.value < sum.squared_error);
        t->values[f->result] = on_curve(f->curve, sum);
    }
    return is_sure;
}

static double sigmoid(double z)
{
    return 1 / (1 + exp(-z));
}

/* What follows from a head's output for one label. */
typedef struct outcome {
    double logit;
    double loss;
    double slope; /* of the loss, by the output */
} outcome;

static outcome outcome_of(const reference_model *r, int64_t label, double z, double y)
{
    double centre = r->scales[label].centre;
    double spread = r->scales[label].spread;
    switch (data_label(&r->job->data, label).loss) {
    case LOSS_SQUARED: {
        double miss = z - (y - centre) / spread;
        return (outcome){centre + spread * z, miss * miss / 2, miss};
    }
    case LOSS_POISSON: {
        double mean = centre * exp(z);
        double deviance = mean - y + (y > 0 ? y * log(y / mean) : 0);
        return (outcome){log(mean), deviance / spread, (mean - y) / spread};
    }
    default:
        return (outcome){z, -y * log(sigmoid(z)) - (1 - y) * log(sigmoid(-z)), sigmoid(z) - y};
    }
}

/* The outcome of a label, with those of the least and the largest output that rounding allows. */
typedef struct outcome_range {
    outcome low;
    outcome exact;
    outcome high;
    double output_error;
} outcome_range;

static outcome_range outcomes_of(const trip *t, int64_t label, double y)
{
    const reference_model *r = t->model;
    estimate z = estimate_of(t->values[r->circuit->logits.cells[label]]);
    return (outcome_range){outcome_of(r, label, z.value - z.error, y),
                           outcome_of(r, label, z.value, y),
                           outcome_of(r, label, z.value + z.error, y), z.error};
}

static estimate logit_of(const trip *t, int64_t label)
{
    outcome_range o = outcomes_of(t, label, 0);
    return (estimate){o.exact.logit, o.high.logit - o.exact.logit};
}

/* Returns the sample's share of the loss, and sets the slopes of its heads' outputs. */
static estimate start_back(const trip *t, double sample_weight)
{
    const circuit *c = t->model->circuit;
    estimate loss = {0};
    memset(t->slopes, 0, (size_t)c->cell_count * sizeof *t->slopes);
    for (int64_t k = 0; k < c->logits.count; k++) {
        double y = matrix_row(t->request.samples->labels, t->sample)[k];
        if (isnan(y)) {
            continue;
        }
        double weight = sample_weight * data_label(&t->model->job->data, k).weight /
                        (double)t->request.place.global_count;
        outcome_range o = outcomes_of(t, k, y);
        double steepest = fmax(fabs(o.low.slope), fabs(o.high.slope));
        double error = steepest * o.output_error + t->request.tolerance * o.exact.loss + 1e-12;
        add_estimate(&loss, (estimate){weight * o.exact.loss, weight * error});
        error = o.high.slope - o.low.slope + 1e-12;
        t->slopes[c->logits.cells[k]] = (number){weight * o.exact.slope, pow(weight * error, 2)};
    }
    return loss;
}

static void go_back(const trip *t)
{
    const circuit *c = t->model->circuit;
    for (int64_t i = c->formula_count - 1; i >= 0; i--) {
        const formula *f = &c->formulas[i];
        number result = t->values[f->result];
        number slope = t->slopes[f->result];
        if (is_skipped(t, f) || (f->curve == RELU && result.value <= 0)) {
            continue;
        }
        if (f->curve == EXPONENTIAL || f->curve == RECIPROCAL) {
            slope = (number){0};
            add_product(&slope, t->slopes[f->result], derivative_at(f->curve, result), 0);
        }
        for (const term *p = c->terms + f->terms.begin; p < c->terms + f->terms.end; p++) {
            add_product(&t->slopes[p->left], slope, t->values[p->right], t->request.tolerance);
            add_product(&t->slopes[p->right], slope, t->values[p->left], t->request.tolerance);
        }
    }
}

/* The roundings of a query or a weight are the same for all ids, and so do not average out. */
static estimate gradient_at(const trip *t, int64_t cell)
{
    estimate e = estimate_of(t->slopes[cell]);
    return (estimate){e.value, fmax(e.error, t->request.tolerance * fabs(e.value))};
}

static void add_gradients(const trip *t, const reference_result *result)
{
    const reference_model *r = t->model;
    add_estimate(&result->gradients[r->weight_count],
                 start_back(t, result->sample_weights[t->sample]));
    go_back(t);
    for (int64_t i = 0; i < r->weight_count; i++) {
        add_estimate(&result->gradients[i], gradient_at(t, i));
    }
    const circuit *c = r->circuit;
    for (int64_t f = 0; f < c->feature_count; f++) {
        estimate *of_bag = result->bag_gradients[t->sample * c->feature_count + f];
        for (int64_t i = 0; i < bags_of_sample(t)[f].count; i++) {
            of_bag[i] = gradient_at(t, c->features[f].rows.cells[i]);
        }
    }
}

static estimate **zeros_like(const bag_vectors *bags, int64_t count)
{
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        total += bags[i].count;
    }
    estimate **starts = NEW(estimate *, count);
    estimate *next = NEW(estimate, total);
    for (int64_t i = 0; i < count; next += bags[i++].count) {
        starts[i] = next;
    }
    return starts;
}

reference_result reference_model_pass(const reference_model *r, reference_request request)
{
    const circuit *c = r->circuit;
    const samples *s = request.samples;
    reference_result result = {NEW(estimate, s->count * c->logits.count),
                               NEW(estimate, r->weight_count + 1),
                               zeros_like(request.bags, s->count * c->feature_count),
                               .sample_weights = NEW(float, s->count)};
    trip t = {r, request, 0, NEW(number, c->cell_count), NEW(number, c->cell_count)};
    for (int64_t i = 0; i < r->weight_count; i++) {
        t.values[i].value = r->weights[i];
    }
    t.values[c->one].value = 1;
    t.values[c->minus_one].value = -1;
    for (; t.sample < s->count; t.sample++) {
        set_inputs(&t);
        bool is_sure = go_forward(&t);
        for (int64_t k = 0; k < c->logits.count; k++) {
            result.logits[t.sample * c->logits.count + k] = logit_of(&t, k);
        }
        result.left_out += !is_sure;
        if (is_sure && request.use == FOR_GRADIENTS) {
            result.sample_weights[t.sample] = s->weights ? s->weights[t.sample] : 1;
            add_gradients(&t, &result);
        }
    }
    return result;
}

bool all_within(const float *actual, const estimate *expected, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (!(fabs(actual[i] - expected[i].value) <= expected[i].error)) {
            fprintf(stderr, "value %" PRId64 ": expected %.9g within %.3g, got %.9g\n", i,
                    expected[i].value, expected[i].error, actual[i]);
            return false;
        }
    }
    return true;
}
