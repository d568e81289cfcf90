/* One training step, from batch to update. */
#include "step/network.h"

#include <math.h>

#include "job/optimizer.h"
#include "nn/blas.h"
#include "store/weights.h"

/* What the tables of a request are made from. */
typedef struct collection_request {
    sb_collection_options options;
    surroundings around;
} collection_request;

static sb_collection_options options_for_tables(const network_request *request)
{
    const sb_job *job = request->job;
    bool overrides = job->overrides_sharding && !request->is_plan_saved;
    return (sb_collection_options){.struct_size = sizeof(sb_collection_options),
                                   .tables = request->tables,
                                   .table_count = job->tables.count,
                                   .optimizer = &job->optimizer.sparse,
                                   .seed = (uint64_t)job->train.seed,
                                   .sharding = overrides ? &request->tables->sharding : NULL,
                                   .dedup = request->dedup,
                                   .sample = request->sample,
                                   .batch_size = request->batch_size,
                                   .profile = request->profile,
                                   .plan = request->plan,
                                   .wire_dtype = job->train.wire_dtype};
}

/* Without a model, the tables' output is all that lies beside them. */
static sb_status request_tables(arena *memory, const network_request *request, model **m,
                                collection_request *asked)
{
    const sb_job *job = request->job;
    *asked = (collection_request){options_for_tables(request), request->around};
    if (request->with_model) {
        SB_TRY(model_of_job(memory, job, request->dense_inputs, m));
        asked->around.dense = model_load(*m);
        if (request->around.will_be_loaded) {
            weights_skip_start(*m);
        }
        return SB_OK;
    }
    for (int64_t t = 0; t < job->tables.count; t++) {
        asked->around.dense.input_floats +=
            (double)(request->tables[t].dim * request->tables[t].feature_count);
    }
    return SB_OK;
}

sb_status network_plan(arena *memory, const network_request *request, plan_request *planned,
                       plan *p)
{
    SCOPED_ARENA(scratch);
    model *m = NULL;
    collection_request asked;
    SB_TRY(request_tables(&scratch, request, &m, &asked));
    SB_TRY(request_init(memory, &asked.options, &asked.around, planned));
    SB_TRY(request_measure(planned, request->sample));
    return plan_create(memory, planned, p);
}

/* The warnings are the cluster's, and then that of the first rank with slow BLAS kernels. */
static sb_status list_warnings(network *n, name_list of_cluster, sb_status slow_blas)
{
    name_list *all = &n->warnings;
    SB_TRY(RESERVE(n->memory, all->items, of_cluster.count + 1));
    for (; all->count < of_cluster.count; all->count++) {
        all->items[all->count] = of_cluster.items[all->count];
    }
    return slow_blas ? arena_print(n->memory, &all->items[all->count++], "%s",
                                   sb_status_message(slow_blas))
                     : SB_OK;
}

static sb_status find_warnings(network *n, name_list of_cluster)
{
    sb_context *context = n->context;
    sb_status slow_blas = sb_context_agree(
        context, status_at(n->model ? blas_check_speed() : SB_OK, "rank %d", context->rank));
    if (sb_status_code(slow_blas) == SB_ERROR_COMMUNICATION) {
        return slow_blas;
    }
    sb_status status = list_warnings(n, of_cluster, slow_blas);
    sb_status_free(slow_blas);
    return sb_context_agree(context, status);
}

sb_status network_init(arena *memory, sb_context *context, const network_request *request,
                       network *n)
{
    collection_request asked;
    *n = (network){.memory = memory,
                   .context = context,
                   .optimizer = request->job->optimizer,
                   .overlaps = !request->no_overlap};
    SB_TRY_ALL(context, request_tables(memory, request, &n->model, &asked));
    SB_TRY_ALL(context, n->model ? blas_prepare(asked.around.cluster.thread_count) : SB_OK);
    SB_TRY(find_warnings(n, asked.around.cluster.warnings));
    SB_TRY(collection_create(memory, context, &asked.options, &asked.around, &n->tables));
    n->tables->idles_in_waits = request->no_overlap;
    return sb_context_agree(context, n->model ? model_allocate(memory, n->model, context->kernels,
                                                               n->tables->team, asked.options.seed)
                                              : SB_OK);
}

static sb_status reserve(network *n, const samples *s)
{
    return n->model
               ? model_reserve(n->memory, n->model, s->count)
               : matrix_reserve(n->memory, &n->pooled, s->count, sb_collection_width(n->tables));
}

static sb_status begin_forward(network *n, const samples *s, purpose why, sb_status local)
{
    bool is_prefetched = why == FOR_TRAINING && n->tables->has_prefetched;
    sb_status status = local ? local : reserve(n, s);
    sb_matrix pooled = n->model && !status ? model_pooled(n->model).value : n->pooled;
    return collection_forward_begin(n->tables, is_prefetched ? NULL : &s->batch, pooled, why,
                                    status);
}

sb_status network_evaluate(network *n, const samples *s, sb_status local)
{
    SB_TRY(begin_forward(n, s, FOR_EVALUATION, local));
    SB_TRY(collection_forward_end(n->tables));
    if (n->model) {
        meter_switch(&n->context->meter, DOING_DENSE);
        model_forward(n->model, s);
    }
    return SB_OK;
}

static void clamp(sb_matrix m, float most)
{
    for (int64_t row = 0; row < m.rows; row++) {
        float *values = matrix_row(m, row);
        for (int64_t i = 0; i < m.columns; i++) {
            float capped = values[i] > most ? most : values[i];
            values[i] = capped < -most ? -most : capped;
        }
    }
}

static double next_lr_scale(const network *n)
{
    return schedule_lr_scale(&n->optimizer.schedule, n->tables->steps + 1 - n->schedule_origin);
}

static sb_status check_loss(double loss)
{
    return isfinite(loss)
               ? SB_OK
               : status_new(SB_ERROR_DIVERGED, "the loss is not finite; lower the learning rates");
}

static sb_status send_gradient(const network *n, sb_matrix gradient, sb_status local)
{
    return status_at(collection_send_gradient(n->tables, gradient, next_lr_scale(n), local),
                     "step %" PRId64, n->tables->steps + 1);
}

static sb_status train_tables(const network *n, const samples *s)
{
    SB_TRY(send_gradient(n, s->gradient, SB_OK));
    return collection_update(n->tables);
}

static sb_status train_model(network *n, const samples *s, double *loss)
{
    model *m = n->model;
    const route *r = n->tables->route;
    double lr_scale = next_lr_scale(n);
    int64_t loss_slot = m->tensors.float_count; /* summed with the gradients */
    meter_switch(&n->context->meter, DOING_DENSE);
    const float *gradients =
        model_forward_and_back(m, s, (batch_place){r->global_sample_count, r->first_sample});
    if (n->optimizer.clip_pooled > 0) {
        clamp(model_pooled(m).gradient, (float)n->optimizer.clip_pooled);
    }

    SB_TRY(send_gradient(n, model_pooled(m).gradient, check_loss(gradients[loss_slot])));

    /* Begun any sooner, the sum would take the link from grad_dist, which the update waits for. */
    transfer sum;
    SB_TRY(comm_sum_begin(n->context, DOING_DENSE_SUM, gradients, m->tensors.sums, loss_slot + 1,
                          &sum));
    if (!n->overlaps) {
        SB_TRY(transfer_end(&sum));
    }
    SB_TRY(collection_update(n->tables));
    if (n->overlaps) {
        SB_TRY(transfer_end(&sum));
    }

    meter_switch(&n->context->meter, DOING_DENSE);
    if (n->optimizer.clip_norm > 0) {
        tensors_clip(&m->tensors, n->optimizer.clip_norm);
    }
    model_update(m, lr_scale);
    *loss = m->tensors.sums[loss_slot];
    return status_at(check_loss(*loss), "step %" PRId64, m->steps);
}

sb_status network_train_step(network *n, const samples *s, sb_status local, const lookahead *next,
                             double *loss)
{
    SB_TRY(begin_forward(n, s, FOR_TRAINING, local));
    sb_status status = next ? next->read(next->reader) : SB_OK;
    status = status_first(collection_forward_end(n->tables), status);
    SB_TRY(next ? collection_prefetch(n->tables, &next->samples->batch, status) : status);
    const route *r = n->tables->route;
    n->trained = (batch_facts){r->batch.sample_count, r->global_sample_count, &r->dedup};
    return n->model ? train_model(n, s, loss) : train_tables(n, s);
}

sb_matrix network_output(const network *n)
{
    return n->model ? n->model->logits.value : n->pooled;
}
