/* Draws batches as a lookup would give them, and compares an executor's results. */
#include "support/dense_rig.h"

#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "nn/products/blas.h"
#include "nn/program.h"
#include "support/random_graph.h"
#include "support/watched_products.h"

static void draw_weights(dense_rig *r)
{
    randomise_weights(&r->dice, &r->model->graph.tensors);
    r->reference = reference_model_create(r->job, &r->model->graph.tensors, r->dense_inputs);
}

dense_rig *new_rig(const char *job_text, rig_options options)
{
    dense_rig *r = NEW(dense_rig, 1);
    r->dice.seed = options.seed;
    MUST(job_parse(&test_memory, "job", span_of(job_text), NULL, &r->job));
    r->dense_inputs = r->job->data.dense.count + options.unnamed_dense_inputs;
    MUST(model_of_job(&test_memory, r->job, r->dense_inputs, &r->model));
    MUST(blas_prepare(options.executor.team.size));
    MUST(model_allocate(&test_memory, r->model, kernels_at(options.kernels), options.seed));
    r->products = watch_products(r->model);
    MUST(executor_init(&test_memory, r->model, options.executor, &r->executor));
    draw_weights(r);
    return r;
}

void rig_update(dense_rig *r)
{
    r->model->steps++;
    draw_weights(r);
}

/* Bytes of all ones are NaN in both types. */
static void spoil(void *data, int64_t bytes)
{
    if (data) {
        memset(data, 0xff, (size_t)bytes);
    }
}

static void spoil_matrix(sb_matrix m)
{
    spoil(m.data, m.rows * m.stride * (int64_t)sizeof(float));
}

/* It may have gaps between its rows. */
static sb_matrix spoiled_matrix(dice *d, int64_t rows, int64_t columns)
{
    int64_t stride = columns + 3 * roll(d, 2);
    sb_matrix m = {NEW(float, (rows * stride)), rows, columns, stride};
    spoil_matrix(m);
    return m;
}

static feature_rows draw_feature(dice *d, grouping bags, int64_t dim)
{
    sb_matrix vectors = spoiled_matrix(d, bags.value_count, dim);
    const float *drawn = roll_floats(d, vectors.rows * dim);
    for (int64_t i = 0; i < vectors.rows * dim; i++) {
        matrix_row(vectors, i / dim)[i % dim] = drawn[i];
    }
    return (feature_rows){{vectors, spoiled_matrix(d, vectors.rows, dim)},
                          .inverse = bags.value_of_sample};
}

static sb_matrix draw_dense(dice *d, int64_t rows, int64_t columns, const grouping *groupings)
{
    sb_matrix dense = spoiled_matrix(d, rows, columns);
    for (int64_t column = 0; column < columns; column++) {
        const float *values = roll_floats(d, groupings[column].value_count);
        for (int64_t row = 0; row < rows; row++) {
            matrix_row(dense, row)[column] =
                values[index_at(groupings[column].value_of_sample, row)];
        }
    }
    return dense;
}

static double *expanded(const dense_rig *r, const feature_rows *features, int64_t sample_count)
{
    double *pooled = NEW(double, (sample_count * r->reference.pooled_width));
    double *next = pooled;
    for (int64_t sample = 0; sample < sample_count; sample++) {
        for (const feature_rows *f = features; f < features + r->model->graph.feature_count; f++) {
            for (int64_t i = 0; i < f->vectors.value.columns; i++) {
                *next++ = matrix_row(f->vectors.value, index_at(f->inverse, sample))[i];
            }
        }
    }
    return pooled;
}

dense_batch rig_batch(dense_rig *r, int64_t sample_count, const grouping *groupings)
{
    dice *d = &r->dice;
    const graph *g = &r->model->graph;
    int64_t label_count = r->job->model.label_count;
    dense_batch b = {.samples.count = sample_count,
                     .features = NEW(feature_rows, g->feature_count)};
    for (int64_t i = 0; i < g->feature_count; i++) {
        b.features[i] = draw_feature(d, groupings[i], g->nodes[i]->width);
    }
    b.pooled = expanded(r, b.features, sample_count);
    b.samples.dense = draw_dense(d, sample_count, r->dense_inputs, groupings + g->feature_count);
    b.samples.labels =
        matrix_of(NEW(float, (sample_count * label_count)), sample_count, label_count);
    for (int64_t i = 0; i < sample_count * label_count; i++) {
        b.samples.labels.data[i] = roll(d, 4) ? 0 : 1;
    }
    b.samples.weights = roll(d, 2) ? NEW(float, sample_count) : NULL;
    for (int64_t i = 0; b.samples.weights && i < sample_count; i++) {
        b.samples.weights[i] = (float)roll(d, 9) / 4;
    }
    b.place.first_sample = roll(d, 5);
    b.place.global_count = b.place.first_sample + sample_count + roll(d, 5);
    return b;
}

reference_request rig_request(const dense_rig *r, const dense_batch *b, model_use use)
{
    return (reference_request){&b->samples,
                               b->pooled,
                               b->place,
                               use,
                               random_bits(r->model->dropout_stream, (uint64_t)r->model->steps),
                               tolerance_for(r->products->operand_type)};
}

static void spoil_leftovers(const dense_rig *r, const dense_batch *b)
{
    const executor *e = &r->executor;
    spoil_matrix(e->logits);
    for (const program *p = e->lanes; p < e->lanes + e->options.team.size; p++) {
        spoil(p->memory.chunk, p->memory.capacity);
        spoil_matrix(matrix_of(p->weight_gradients, 1, r->reference.weight_count + 1));
    }
    for (int64_t i = 0; i < r->model->graph.feature_count; i++) {
        spoil_matrix(b->features[i].vectors.gradient);
    }
}

static bool is_as_expected(const char *what, const float *actual, const estimate *expected,
                           int64_t count)
{
    bool agrees = all_within(actual, expected, count);
    if (!agrees) {
        fprintf(stderr, "in %s\n", what);
    }
    return agrees;
}

/* `of_samples` has the feature's first column. A bag's gradient is the sum of its samples', each
 * clipped by itself. */
static bool has_feature_gradient(const dense_rig *r, const feature_rows *f, int64_t sample_count,
                                 const estimate *of_samples)
{
    sb_matrix actual = f->vectors.gradient;
    double most = r->executor.options.clip_pooled > 0 ? r->executor.options.clip_pooled : INFINITY;
    estimate *sums = NEW(estimate, actual.rows * actual.columns);
    for (int64_t sample = 0; sample < sample_count; sample++) {
        estimate *sum = sums + index_at(f->inverse, sample) * actual.columns;
        const estimate *added = of_samples + sample * r->reference.pooled_width;
        for (int64_t i = 0; i < actual.columns; i++) {
            sum[i].value += fmax(fmin(added[i].value, most), -most);
            sum[i].error += added[i].error;
        }
    }
    bool agrees = true;
    for (int64_t row = 0; agrees && row < actual.rows; row++) {
        agrees = is_as_expected("a feature's gradient", matrix_row(actual, row),
                                sums + row * actual.columns, actual.columns);
        for (int64_t i = actual.columns; i < actual.stride; i++) {
            agrees &= isnan(matrix_row(actual, row)[i]) != 0;
        }
    }
    return agrees;
}

static bool gives_gradients(dense_rig *r, const dense_batch *b, reference_result expected)
{
    const graph *g = &r->model->graph;
    const float *gradients = NULL;
    samples s = b->samples;
    s.weights = expected.left_out > 0 ? expected.sample_weights : s.weights;
    MUST(executor_forward_and_back(&r->executor, &s, b->features, b->place, &gradients));
    int64_t loss = g->tensors.float_count;
    bool agrees = is_as_expected("the loss", gradients + loss, expected.gradients + loss, 1);
    for (const dense_tensor *t = g->tensors.first; t; t = t->next) {
        agrees &= is_as_expected(t->name, gradients + t->offset, expected.gradients + t->offset,
                                 t->rows * t->columns);
    }
    for (int64_t i = 0, first = 0; i < g->feature_count; first += g->nodes[i++]->width) {
        agrees &=
            has_feature_gradient(r, &b->features[i], s.count, expected.pooled_gradients + first);
    }
    return agrees;
}

bool rig_gives(dense_rig *r, const dense_batch *b, model_use use, reference_result expected)
{
    bool agrees = true;
    spoil_leftovers(r, b);
    if (use == FOR_GRADIENTS) {
        agrees = gives_gradients(r, b, expected);
    } else {
        MUST(executor_forward(&r->executor, &b->samples, b->features));
    }
    return is_as_expected("the logits", r->executor.logits.data, expected.logits,
                          b->samples.count * r->job->model.label_count) &&
           agrees;
}

bool rig_agrees(dense_rig *r, const dense_batch *b, model_use use)
{
    MUST(executor_pack(&r->executor, r->model, use));
    return rig_gives(r, b, use, reference_model_pass(&r->reference, rig_request(r, b, use)));
}
