/* One training step, from batch to update. */
#include "train/network.h"

#include <math.h>

#include "dense/loss.h"

/* The model needs only the tables' dims, and a vocabulary has no rows yet. */
static sb_status declare_model(arena *memory, const sb_job *job, int64_t dense_inputs,
                               const kernel_set *kernels, model **m)
{
    SCOPED_ARENA(scratch);
    sb_table *shapes = NULL;
    table_set tables;
    if (!job->model.place) {
        return REFUSE("%s: has no model; add one, as in model: {type: dlrm, top: [64, 1]}",
                      job->path);
    }
    SB_TRY(job_copy_tables(&scratch, job, &shapes));
    for (int64_t t = 0; t < job->tables.count; t++) {
        shapes[t].rows = 1;
    }
    SB_TRY(status_at(table_set_init(&scratch, shapes, job->tables.count, NULL, &tables), "%s",
                     job->path));
    SB_TRY(RESERVE(memory, *m, 1));
    model_request wanted = {&job->model, &tables, dense_inputs, &job->optimizer.dense, kernels};
    return model_declare(memory, &wanted, *m);
}

sb_status network_check(const sb_job *job, int64_t dense_inputs)
{
    SCOPED_ARENA(scratch);
    model *m = NULL;
    return declare_model(&scratch, job, dense_inputs, NULL, &m);
}

/* What the tables of a request are made from. */
typedef struct table_order {
    sb_collection_options options;
    surroundings around;
} table_order;

/* Without a model, the tables' output is all that lies beside them. */
static sb_status order_tables(arena *memory, const network_request *request,
                              const kernel_set *kernels, model **m, table_order *order)
{
    const sb_job *job = request->job;
    *order = (table_order){{.struct_size = sizeof order->options,
                            .tables = request->tables,
                            .table_count = job->tables.count,
                            .optimizer = &job->optimizer.sparse,
                            .seed = (uint64_t)job->train.seed,
                            .dedup = request->dedup,
                            .sample = request->sample,
                            .batch_size = request->batch_size,
                            .profile = request->profile,
                            .plan = request->plan},
                           request->around};
    if (request->plan && job->overrides_sharding) {
        return REFUSE("--plan places every table, so it excludes --sharding");
    }
    if (request->with_model) {
        SB_TRY(declare_model(memory, job, request->dense_inputs, kernels, m));
        order->around.dense = model_load(*m);
    }
    for (int64_t t = 0; !request->with_model && t < job->tables.count; t++) {
        order->around.dense.sample_floats +=
            (double)(request->tables[t].dim * request->tables[t].feature_count);
    }
    return SB_OK;
}

sb_status network_plan(arena *memory, const network_request *request, plan_request *planned,
                       plan *p)
{
    SCOPED_ARENA(scratch);
    model *m = NULL;
    table_order order;
    SB_TRY(order_tables(&scratch, request, NULL, &m, &order));
    SB_TRY(request_init(memory, &order.options, &order.around, planned));
    SB_TRY(request_measure(planned, request->sample));
    return plan_create(memory, planned, p);
}

sb_status network_init(arena *memory, sb_context *context, const network_request *request,
                       network *n)
{
    table_order order;
    *n = (network){.memory = memory, .context = context};
    SB_TRY_ALL(context, order_tables(memory, request, context->kernels, &n->model, &order));
    SB_TRY_ALL(context, n->model ? linear_prepare_blas() : SB_OK);
    SB_TRY(collection_create(memory, context, &order.options, &order.around, &n->tables));
    return sb_context_agree(context, n->model ? model_allocate(memory, n->model, order.options.seed)
                                              : SB_OK);
}

typedef sb_status table_lookup(sb_collection *tables, const sb_batch *batch, sb_matrix pooled);

static sb_status forward(network *n, const samples *s, table_lookup *look_up)
{
    if (!n->model) {
        SB_TRY_ALL(n->context,
                   matrix_reserve(n->memory, &n->pooled, s->count, sb_collection_width(n->tables)));
        return look_up(n->tables, &s->batch, n->pooled);
    }
    SB_TRY_ALL(n->context, model_reserve(n->memory, n->model, s->count));
    SB_TRY(look_up(n->tables, &s->batch, model_pooled(n->model).value));
    model_forward(n->model, s->dense);
    return SB_OK;
}

sb_status network_evaluate(network *n, const samples *s)
{
    return forward(n, s, sb_collection_evaluate);
}

static sb_status train_model(network *n, const samples *s, double *loss)
{
    model *m = n->model;
    int64_t loss_slot = m->tensors.float_count; /* summed with the gradients */
    m->tensors.gradients[loss_slot] =
        (float)loss_backward(m->logits, s->labels, n->tables->route.global_sample_count);
    model_backward(m, s->dense);

    transfer dense_sum;
    SB_TRY(dist_sum_begin(n->context, m->tensors.gradients, m->tensors.sums, loss_slot + 1,
                          &dense_sum));
    SB_TRY(sb_collection_backward(n->tables, model_pooled(m).gradient));
    SB_TRY(transfer_end(&dense_sum));
    model_update(m);

    *loss = m->tensors.sums[loss_slot];
    if (!isfinite(*loss)) {
        return status_new(SB_ERROR_DIVERGED,
                          "step %" PRId64 ": the loss is not finite; lower the learning rates",
                          m->steps);
    }
    return SB_OK;
}

sb_status network_train_step(network *n, const samples *s, double *loss)
{
    SB_TRY(forward(n, s, sb_collection_forward));
    return n->model ? train_model(n, s, loss) : sb_collection_backward(n->tables, s->gradient);
}

sb_matrix network_output(const network *n)
{
    return n->model ? n->model->logits.value : n->pooled;
}
