/* Times the dense part of a step on one thread, and the share of it that its matrix products take:
 * dense JOB DENSE_INPUTS SAMPLES [KEY=VALUE...]. Every sample has its own bags, but for the keys
 * of attention, which follow their table's bag_size and distinct_bags. Prints JSON. */
#include <stdio.h>

#include "base/clock.h"
#include "nn/executor.h"
#include "nn/products/blas.h"

enum { ROUNDS = 25 };

typedef struct rig {
    model *model;
    executor executor;
    samples samples;
    feature_rows *features;
} rig;

static sb_status reserve_filled(arena *memory, sb_matrix *m, int64_t rows, int64_t columns)
{
    SB_TRY(matrix_reserve(memory, m, rows, columns));
    for (int64_t i = 0; i < rows * columns; i++) {
        m->data[i] = random_within((uint64_t)columns, (uint64_t)i, 0.1);
    }
    return SB_OK;
}

static sb_status make_bags(arena *memory, const sb_table *table, int64_t count, feature_rows *f)
{
    int64_t bag_count = max64((int64_t)((double)count * table->distinct_bags), 1);
    uint32_t *inverse = NULL;
    int64_t *offsets = NULL;
    SB_TRY(RESERVE(memory, inverse, count));
    SB_TRY(RESERVE(memory, offsets, bag_count + 1));
    for (int64_t sample = 0; sample < count; sample++) {
        inverse[sample] = (uint32_t)(sample * bag_count / count);
    }
    for (int64_t bag = 0; bag <= bag_count; bag++) {
        offsets[bag] = (int64_t)((double)bag * table->bag_size);
    }
    *f = (feature_rows){.inverse = bag_count < count ? inverse : NULL, .offsets = offsets};
    f->vectors.value.rows = offsets[bag_count];
    return SB_OK;
}

/* They lie as a lookup's do: one after another, with a spare row each. */
static sb_status reserve_features(arena *memory, const sb_job *job, rig *r)
{
    const graph *g = &r->model->graph;
    int64_t floats = 0;
    SB_TRY(RESERVE(memory, r->features, g->feature_count));
    int64_t i = 0;
    for (const table_config *t = job->tables.items; t < job->tables.items + job->tables.count;
         t++) {
        sb_table table = t->table;
        table.distinct_bags = table.distinct_bags > 0 ? table.distinct_bags : 1;
        for (int64_t end = i + table.feature_count; i < end; i++) {
            feature_rows *f = &r->features[i];
            f->vectors.value.rows = r->samples.count;
            SB_TRY(g->nodes[i]->is_unpooled ? make_bags(memory, &table, r->samples.count, f)
                                            : SB_OK);
            floats += (f->vectors.value.rows + 1) * table.dim;
        }
    }
    activation all = {0};
    SB_TRY(reserve_filled(memory, &all.value, 1, floats));
    SB_TRY(matrix_reserve(memory, &all.gradient, 1, floats));
    for (int64_t k = 0, first = 0; k < g->feature_count; k++) {
        int64_t rows = r->features[k].vectors.value.rows;
        int64_t dim = g->nodes[k]->width;
        r->features[k].vectors = (activation){matrix_of(all.value.data + first, rows, dim),
                                              matrix_of(all.gradient.data + first, rows, dim)};
        first += (rows + 1) * dim;
    }
    return SB_OK;
}

static sb_status build(arena *memory, const sb_job *job, int64_t dense_inputs, int64_t count,
                       rig *r)
{
    kernel_level level = KERNELS_REFERENCE;
    SB_TRY(kernels_choose_level(getenv(KERNELS_VARIABLE), &level));
    SB_TRY(blas_prepare(1));
    SB_TRY(model_of_job(memory, job, dense_inputs, &r->model));
    SB_TRY(model_allocate(memory, r->model, kernels_at(level), 1));
    executor_options options = {LONE_THREAD, .finds_groups = true};
    SB_TRY(RESERVE(memory, options.gradients, r->model->graph.tensors.float_count + 1));
    SB_TRY(executor_init(memory, r->model, options, &r->executor));
    r->samples.count = count;
    SB_TRY(matrix_reserve(memory, &r->samples.labels, count, job->model.label_count));
    SB_TRY(reserve_filled(memory, &r->samples.dense, count, dense_inputs));
    for (int64_t i = 0; i < count; i++) {
        matrix_row(r->samples.labels, i)[0] = (float)(i % 4 == 0);
    }
    return reserve_features(memory, job, r);
}

/* The model's back end, and the time spent in its products. */
static const product_backend *timed;
static double product_seconds;
static double product_flops;

static sb_status time_multiply(product_workspace *w, typed_matrix out, typed_matrix in,
                               const packed_factor *by, epilogue then)
{
    double start = clock_seconds();
    sb_status status = timed->multiply(w, out, in, by, then);
    product_seconds += clock_seconds() - start;
    product_flops += 2 * (double)(out.rows * out.columns * in.columns);
    return status;
}

static sb_status time_multiply_transposed(product_workspace *w, sb_matrix out, typed_matrix left,
                                          typed_matrix right, bool adds)
{
    double start = clock_seconds();
    sb_status status = timed->multiply_transposed(w, out, left, right, adds);
    product_seconds += clock_seconds() - start;
    product_flops += 2 * (double)(out.rows * out.columns * left.rows);
    return status;
}

/* The rate is low, so that the weights stay as they began. */
static sb_status take_step(rig *r)
{
    SB_TRY(executor_pack(&r->executor, r->model, FOR_GRADIENTS));
    SB_TRY(executor_forward_and_back(&r->executor, &r->samples, r->features,
                                     (batch_place){r->samples.count, 0}, 0));
    model_update(r->model, LONE_THREAD, r->executor.options.gradients, 1e-6);
    return SB_OK;
}

static sb_status time_steps(rig *r)
{
    double whole[ROUNDS];
    double outside[ROUNDS];
    double rates[ROUNDS];
    static product_backend timing;
    timed = r->model->products[FOR_GRADIENTS];
    timing = *timed;
    timing.multiply = time_multiply;
    timing.multiply_transposed = time_multiply_transposed;
    r->model->products[FOR_GRADIENTS] = &timing;
    for (int round = 0; round < ROUNDS; round++) {
        double start = clock_seconds();
        product_seconds = product_flops = 0;
        SB_TRY(take_step(r));
        whole[round] = clock_seconds() - start;
        outside[round] = whole[round] - product_seconds;
        rates[round] = product_flops / product_seconds;
    }
    printf("{\"products\": \"%s\", \"dense_ms\": %.2f, \"outside_products_ms\": %.2f, "
           "\"product_gflops\": %.1f}\n",
           timed->name, median_of(whole, ROUNDS) * 1e3, median_of(outside, ROUNDS) * 1e3,
           median_of(rates, ROUNDS) / 1e9);
    return SB_OK;
}

static sb_status run(int argc, char **argv)
{
    SCOPED_ARENA(memory);
    const sb_job *job = NULL;
    rig *r = NULL;
    int64_t dense_inputs = 0;
    int64_t count = 0;
    if (argc < 4 || !span_to_int64(span_of(argv[2]), &dense_inputs) || dense_inputs < 0 ||
        !span_to_int64(span_of(argv[3]), &count) || count < 1 || count > MAX_BATCH_SIZE) {
        return REFUSE("usage: dense JOB DENSE_INPUTS SAMPLES [KEY=VALUE...]");
    }
    sb_job_options options = {sizeof options, (const char *const *)argv + 4,
                              .setting_count = argc - 4};
    SB_TRY(job_load(&memory, argv[1], &options, &job));
    SB_TRY(RESERVE(&memory, r, 1));
    SB_TRY(build(&memory, job, dense_inputs, count, r));
    return time_steps(r);
}

int main(int argc, char **argv)
{
    sb_status status = run(argc, argv);
    if (status) {
        fprintf(stderr, "%s\n", sb_status_message(status));
    }
    sb_status_free(status);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
