/* One training step, from batch to update. */
#include "train/network.h"

#include <math.h>

#include "dense/loss.h"

/* The model needs only the tables' dims, and a vocabulary has no rows yet. */
static sb_status describe_model(arena *memory, const sb_job *job, int64_t dense_inputs,
                                model_request *wanted)
{
    if (!job->model.place) {
        return REFUSE("%s: has no model; add one, as in model: {type: dlrm, top: [64, 1]}",
                      job->path);
    }
    sb_table *shapes = NULL;
    table_set *tables = NULL;
    SB_TRY(job_copy_tables(memory, job, &shapes));
    for (int64_t t = 0; t < job->tables.count; t++) {
        shapes[t].rows = 1;
    }
    SB_TRY(RESERVE(memory, tables, 1));
    *wanted = (model_request){.config = &job->model,
                              .tables = tables,
                              .dense_inputs = dense_inputs,
                              .optimizer = &job->optimizer.dense,
                              .seed = (uint64_t)job->train.seed};
    return status_at(table_set_init(memory, shapes, job->tables.count, NULL, tables), "%s",
                     job->path);
}

sb_status network_check(const sb_job *job, int64_t dense_inputs)
{
    SCOPED_ARENA(scratch);
    model_request wanted;
    SB_TRY(describe_model(&scratch, job, dense_inputs, &wanted));
    return model_check(&wanted);
}

static sb_status create_model(network *n, const network_request *request, int64_t *budget)
{
    SCOPED_ARENA(scratch);
    model_request wanted;
    SB_TRY(RESERVE(n->memory, n->model, 1));
    SB_TRY(describe_model(&scratch, request->job, request->dense_inputs, &wanted));
    wanted.kernels = n->context->kernels;
    wanted.sample_count = divide_up(request->batch_size, n->context->size);
    return model_init(n->memory, &wanted, budget, n->model);
}

sb_status network_init(arena *memory, sb_context *context, const network_request *request,
                       network *n)
{
    *n = (network){.memory = memory, .context = context};
    const sb_job *job = request->job;
    int64_t budget = request->memory_budget;
    if (request->with_model) {
        SB_TRY_ALL(context, create_model(n, request, &budget));
    }
    sb_collection_options options = {.struct_size = sizeof options,
                                     .tables = request->tables,
                                     .table_count = job->tables.count,
                                     .optimizer = &job->optimizer.sparse,
                                     .seed = (uint64_t)job->train.seed,
                                     .dedup = request->dedup};
    return status_at(collection_create(memory, context, &options, budget, &n->tables), "%s",
                     job->path);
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
    float *loss_slot = &m->tensors.gradients[m->tensors.float_count]; /* summed with them */
    *loss_slot = (float)loss_backward(m->logits, s->labels, n->tables->route.global_sample_count);
    model_backward(m, s->dense);

    transfer dense_sum;
    SB_TRY(
        dist_sum_begin(n->context, m->tensors.gradients, m->tensors.float_count + 1, &dense_sum));
    SB_TRY(sb_collection_backward(n->tables, model_pooled(m).gradient));
    SB_TRY(transfer_end(&dense_sum));
    model_update(m);

    *loss = *loss_slot;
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
