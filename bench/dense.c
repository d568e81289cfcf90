/* Times the dense part of a step of MLPerf's DLRMv2 on one thread, in turns with nothing but its
 * matrix products, each on the whole batch: dense [SAMPLES]. Prints JSON. */
#include <stdio.h>

#include "base/clock.h"
#include "nn/blas.h"
#include "nn/model.h"

enum { DENSE_INPUTS = 13, ROUNDS = 7 };

static const char JOB[] =
    "tables: [{name: t, rows: 1, dim: 128, features: [a, b, c, d, e, f, g, h, i, j, k, l, m,\n"
    "                                                 n, o, p, q, r, s, t, u, v, w, x, y, z]}]\n"
    "model: {type: dcn, bottom: [512, 256, 128], top: [1024, 1024, 512, 256, 1],\n"
    "        cross_layers: 3, cross_rank: 512}\n"
    "optimizer: {dense: {type: adagrad, lr: 0.0001}}\n";

typedef struct rig {
    model model;
    samples samples;
    /* Each is as large as any operand of the bare products. */
    sb_matrix in;
    sb_matrix out;
    sb_matrix product;
} rig;

static sb_status reserve_filled(arena *memory, sb_matrix *m, int64_t rows, int64_t columns)
{
    SB_TRY(matrix_reserve(memory, m, rows, columns));
    for (int64_t i = 0; i < rows * columns; i++) {
        m->data[i] = random_within(1, (uint64_t)i, 0.1);
    }
    return SB_OK;
}

static sb_status build(arena *memory, int64_t count, rig *r)
{
    const sb_job *job = NULL;
    sb_table *described = NULL;
    table_set tables;
    model *m = &r->model;
    SB_TRY(job_parse(memory, "the job", span_of(JOB), NULL, &job));
    SB_TRY(job_copy_tables(memory, job, &described));
    SB_TRY(table_set_init(memory, described, 1, NULL, &tables));
    SB_TRY(model_declare(
        memory, &(model_request){&job->model, &tables, DENSE_INPUTS, &job->optimizer.dense}, m));
    SB_TRY(blas_prepare(1));
    SB_TRY(model_allocate(memory, m, kernels_at(kernels_best_level()), LONE_THREAD, 1));
    SB_TRY(model_reserve(memory, m, count));

    int64_t widest = m->interaction.input_width;
    r->samples.count = count;
    SB_TRY(matrix_reserve(memory, &r->samples.labels, count, 1));
    SB_TRY(reserve_filled(memory, &r->samples.dense, count, DENSE_INPUTS));
    SB_TRY(reserve_filled(memory, &m->inputs.value, count, widest));
    SB_TRY(reserve_filled(memory, &r->in, count, widest));
    SB_TRY(reserve_filled(memory, &r->out, count, widest));
    return reserve_filled(memory, &r->product, max64(count, widest), widest);
}

/* Copying the gradients replaces their all-reduce. */
static void take_step(rig *r)
{
    model *m = &r->model;
    const float *gradients =
        model_forward_and_back(m, &r->samples, (batch_place){r->samples.count, 0});
    memcpy(m->tensors.sums, gradients, (size_t)m->tensors.float_count * sizeof *gradients);
    model_update(m, 1);
}

/* Runs the bare products and returns their flops. The first layer's input needs no gradient. */
static double multiply_alone(const rig *r)
{
    double operations = 0;
    int64_t count = r->samples.count;
    for (const dense_tensor *t = r->model.tensors.first; t; t = t->next) {
        if (t->dimensions == 1) {
            continue;
        }
        bool is_first = t == r->model.tensors.first;
        sb_matrix in = matrix_of(r->in.data, count, t->columns);
        sb_matrix out = matrix_of(r->out.data, count, t->rows);
        blas_multiply(matrix_of(r->product.data, count, t->rows), in, AS_IT_IS,
                      t->parameters.weights, TRANSPOSED, 0);
        blas_multiply(matrix_of(r->product.data, t->rows, t->columns), out, TRANSPOSED, in,
                      AS_IT_IS, 0);
        if (!is_first) {
            blas_multiply(matrix_of(r->product.data, count, t->columns), out, AS_IT_IS,
                          t->parameters.weights, AS_IT_IS, 0);
        }
        operations += (is_first ? 4 : 6) * (double)(count * t->rows * t->columns);
    }
    return operations;
}

static sb_status run(const char *samples_text)
{
    SCOPED_ARENA(memory);
    rig *r = NULL;
    int64_t count = 0;
    if (!span_to_int64(span_of(samples_text), &count) || count < 1 || count > MAX_BATCH_SIZE) {
        return REFUSE("usage: dense [SAMPLES]");
    }
    SB_TRY(RESERVE(&memory, r, 1));
    SB_TRY(build(&memory, count, r));
    double whole[ROUNDS];
    double bare[ROUNDS];
    double shares[ROUNDS];
    double operations = 0;
    take_step(r);
    for (int round = 0; round < ROUNDS; round++) {
        double start = clock_seconds();
        take_step(r);
        whole[round] = clock_seconds() - start;
        operations = multiply_alone(r);
        bare[round] = clock_seconds() - start - whole[round];
        shares[round] = bare[round] / whole[round];
    }
    printf("{\"samples\": %" PRId64
           ", \"dense_gflops\": %.1f, \"sgemm_gflops\": %.1f, \"share\": %.3f}\n",
           count, operations / median_of(whole, ROUNDS) / 1e9,
           operations / median_of(bare, ROUNDS) / 1e9, median_of(shares, ROUNDS));
    return SB_OK;
}

int main(int argc, char **argv)
{
    sb_status status = run(argc > 1 ? argv[1] : "2048");
    if (status) {
        fprintf(stderr, "%s\n", sb_status_message(status));
    }
    sb_status_free(status);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
