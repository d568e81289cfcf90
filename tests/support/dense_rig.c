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
    r->reference = reference_model_create(r->job, &r->model->graph.tensors, r->dense_inputs,
                                          max64(r->key_bags.most, r->key_bags.of_one));
}

dense_rig *new_rig(const char *job_text, rig_options options)
{
    dense_rig *r = NEW(dense_rig, 1);
    r->dice.seed = options.seed;
    r->key_bags = options.key_bags;
    MUST(job_parse(&test_memory, "job", span_of(job_text), NULL, &r->job));
    r->dense_inputs = r->job->data.dense.count + options.unnamed_dense_inputs;
    MUST(model_of_job(&test_memory, r->job, r->dense_inputs, &r->model));
    MUST(blas_prepare(options.executor.team.size));
    MUST(model_allocate(&test_memory, r->model, kernels_at(options.kernels), options.seed));
    r->products = watch_products(r->model);
    options.executor.gradients = NEW(float, r->model->graph.tensors.float_count + 1);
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

/* `lengths` has those of a key's bags, and is NULL for a pooled feature. */
static feature_rows draw_feature(dice *d, grouping bags, const int64_t *lengths, int64_t dim)
{
    int64_t *offsets = lengths ? NEW(int64_t, bags.value_count + 1) : NULL;
    for (int64_t bag = 0; lengths && bag < bags.value_count; bag++) {
        offsets[bag + 1] = offsets[bag] + lengths[bag];
    }
    sb_matrix vectors =
        spoiled_matrix(d, lengths ? offsets[bags.value_count] : bags.value_count, dim);
    const float *drawn = roll_floats(d, vectors.rows * dim);
    for (int64_t i = 0; i < vectors.rows * dim; i++) {
        matrix_row(vectors, i / dim)[i % dim] = drawn[i];
    }
    float *weights = lengths && roll(d, 3) == 0 ? NEW(float, vectors.rows) : NULL;
    for (int64_t i = 0; weights && i < vectors.rows; i++) {
        weights[i] = roll(d, 3) ? 0.75F * (float)(1 + roll(d, 2)) : -1;
    }
    return (feature_rows){
        {vectors, spoiled_matrix(d, vectors.rows, dim)}, bags.value_of_sample, offsets, weights};
}

static range rows_of_sample(const feature_rows *f, int64_t sample)
{
    int64_t bag = index_at(f->inverse, sample);
    return f->offsets ? (range){f->offsets[bag], f->offsets[bag + 1]} : (range){bag, bag + 1};
}

static feature_rows draw_key(dense_rig *r, grouping bags, int64_t sample_count, int64_t dim)
{
    int64_t *lengths = NEW(int64_t, bags.value_count);
    for (int64_t bag = 0; bag < bags.value_count; bag++) {
        lengths[bag] = roll(&r->dice, r->key_bags.most + 1);
    }
    if (r->key_bags.of_one > 0 && sample_count > 0) {
        lengths[index_at(bags.value_of_sample, 0)] = r->key_bags.of_one;
    }
    return draw_feature(&r->dice, bags, lengths, dim);
}

/* A key with as many ids in each sample as another. It has the other's bags in reverse order, or
 * one for each sample, or one for each length, as a feature with few values would. */
static feature_rows draw_key_beside(dice *d, const feature_rows *other, int64_t sample_count,
                                    int64_t dim)
{
    enum { REVERSED, OF_SAMPLE, OF_LENGTH };
    int64_t kind = roll(d, 2) ? REVERSED : roll(d, 2) ? OF_SAMPLE : OF_LENGTH;
    int64_t last = 0;
    for (int64_t i = 0; i < sample_count; i++) {
        last = max64(last, index_at(other->inverse, i));
    }
    uint32_t *bags = NEW(uint32_t, sample_count);
    int64_t *lengths = NEW(int64_t, 1);
    int64_t count = 0;
    for (int64_t i = 0; i < sample_count; i++) {
        int64_t length = range_size(rows_of_sample(other, i));
        int64_t reversed = last - index_at(other->inverse, i);
        bags[i] = (uint32_t)(kind == REVERSED ? reversed : kind == OF_SAMPLE ? i : length);
        count = max64(count, (int64_t)bags[i] + 1);
        MUST(RESERVE(&test_memory, lengths, count));
        lengths[bags[i]] = length;
    }
    return draw_feature(d, (grouping){count, kind == OF_SAMPLE ? NULL : bags}, lengths, dim);
}

static feature_rows *draw_features(dense_rig *r, int64_t sample_count, const grouping *groupings)
{
    const graph *g = &r->model->graph;
    const int64_t *leaders = leading_keys(r->job);
    feature_rows *features = NEW(feature_rows, g->feature_count);
    for (int64_t i = 0; i < g->feature_count; i++) {
        int64_t dim = g->nodes[i]->width;
        features[i] = leaders[i] < 0 ? draw_feature(&r->dice, groupings[i], NULL, dim)
                      : leaders[i] == i
                          ? draw_key(r, groupings[i], sample_count, dim)
                          : draw_key_beside(&r->dice, &features[leaders[i]], sample_count, dim);
    }
    return features;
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

static bag_vectors *expanded(const dense_rig *r, const feature_rows *features, int64_t sample_count)
{
    int64_t feature_count = r->model->graph.feature_count;
    bag_vectors *bags = NEW(bag_vectors, sample_count * feature_count);
    for (int64_t i = 0; i < sample_count * feature_count; i++) {
        const feature_rows *f = &features[i % feature_count];
        range ids = rows_of_sample(f, i / feature_count);
        sb_matrix rows = matrix_rows(f->vectors.value, ids);
        int64_t count = rows.rows * rows.columns;
        bags[i] =
            (bag_vectors){NEW(double, count), count, f->weights ? f->weights + ids.begin : NULL};
        for (int64_t k = 0; k < count; k++) {
            bags[i].numbers[k] = matrix_row(rows, k / rows.columns)[k % rows.columns];
        }
    }
    return bags;
}

dense_batch rig_batch(dense_rig *r, int64_t sample_count, const grouping *groupings)
{
    dice *d = &r->dice;
    const graph *g = &r->model->graph;
    dense_batch b = {.samples.count = sample_count,
                     .features = draw_features(r, sample_count, groupings)};
    b.bags = expanded(r, b.features, sample_count);
    b.samples.dense = draw_dense(d, sample_count, r->dense_inputs, groupings + g->feature_count);
    b.samples.labels = random_labels(d, &r->job->model, sample_count);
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
                               b->bags,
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

/* `of_samples` starts at the feature's bag in the first sample. A row's gradient is the sum of its
 * samples', each clipped by itself. */
static bool has_feature_gradient(const dense_rig *r, const feature_rows *f, int64_t sample_count,
                                 estimate *const *of_samples)
{
    sb_matrix actual = f->vectors.gradient;
    double most = r->executor.options.clip_pooled > 0 ? r->executor.options.clip_pooled : INFINITY;
    estimate *sums = NEW(estimate, actual.rows * actual.columns);
    for (int64_t sample = 0; sample < sample_count; sample++) {
        range rows = rows_of_sample(f, sample);
        estimate *sum = sums + rows.begin * actual.columns;
        const estimate *added = of_samples[sample * r->model->graph.feature_count];
        for (int64_t i = 0; i < range_size(rows) * actual.columns; i++) {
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

/* Some batches stop halfway back, where the later layers' gradients must be final. */
static bool gives_gradients(dense_rig *r, const dense_batch *b, reference_result expected)
{
    const graph *g = &r->model->graph;
    const float *gradients = r->executor.options.gradients;
    samples s = b->samples;
    s.weights = expected.left_out > 0 ? expected.sample_weights : s.weights;
    int64_t loss = g->tensors.float_count;
    int64_t first = b->place.first_sample % 2 ? 0 : tensors_middle(&g->tensors);
    MUST(executor_forward_and_back(&r->executor, &s, b->features, b->place, first));
    const double *early = as_doubles(gradients + first, loss + 1 - first);
    MUST(executor_finish_back(&r->executor));
    bool agrees = all_close(gradients + first, early, loss + 1 - first, 0);
    agrees &= is_as_expected("the loss", gradients + loss, expected.gradients + loss, 1);
    for (const dense_tensor *t = g->tensors.first; t; t = t->next) {
        agrees &= t->fixed || is_as_expected(t->name, gradients + t->offset,
                                             expected.gradients + t->offset, t->rows * t->columns);
    }
    for (int64_t i = 0; i < g->feature_count; i++) {
        agrees &= has_feature_gradient(r, &b->features[i], s.count, expected.bag_gradients + i);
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
