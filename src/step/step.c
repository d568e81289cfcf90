/* A network's training step and its evaluation. */
#include <math.h>

#include "job/optimizer.h"
#include "step/network.h"

static call call_of(const network *n, const char *name)
{
    return collection_call(n->tables, name);
}

static sb_status begin_lookup(network *n, const samples *s, sb_status local, lookup **begun)
{
    return lookup_begin_all(n->tables, &s->batch, n->model ? UNEXPANDED : EXPANDED, "a lookup",
                            local, begun);
}

/* Begins the lookup unless `*l` has begun, and pools it. A model reads the lookup's own rows. */
static sb_status pool(network *n, const samples *s, purpose why, sb_status local, lookup **l)
{
    if (!*l) {
        SB_TRY(begin_lookup(n, s, local, l));
        local = SB_OK;
    }
    if (!local && !n->model) {
        local = matrix_reserve(n->memory, &n->pooled, s->count, sb_collection_width(n->tables));
    }
    return lookup_pool(*l, n->pooled, why,
                       call_of(n, why == FOR_TRAINING ? "a training step" : "an evaluation"),
                       local);
}

/* Gives the model the lookup's vectors, and packs its weights, which may have changed. */
static sb_status start_dense(network *n, const lookup *l, model_use use)
{
    meter_switch(&n->context->meter, DOING_DENSE);
    for (int64_t i = 0; i < n->model->graph.feature_count; i++) {
        n->features[i] = lookup_rows(l, i);
    }
    return executor_pack(&n->executor, n->model, use);
}

static sb_status dense_forward(network *n, const lookup *l, const samples *s)
{
    SB_TRY(start_dense(n, l, FOR_SCORES));
    return executor_forward(&n->executor, s, n->features);
}

sb_status network_evaluate(network *n, const samples *s, sb_status local)
{
    lookup *l = NULL;
    SB_TRY(pool(n, s, FOR_EVALUATION, local, &l));
    SB_TRY(lookup_expand(l));
    sb_status status = n->model ? sb_context_agree(n->context, dense_forward(n, l, s)) : SB_OK;
    return status_first(status, lookup_discard(l));
}

sb_matrix network_output(const network *n)
{
    return n->model ? n->executor.logits : n->pooled;
}

static sb_status check_loss(double loss)
{
    return isfinite(loss)
               ? SB_OK
               : status_new(SB_ERROR_DIVERGED, "the loss is not finite; lower the learning rates");
}

/* The dense half of one step. Without a model its functions do nothing, and the samples bring the
 * gradient of the pooled vectors. */
typedef struct dense_step {
    sb_matrix pooled_gradient; /* [samples, width]; a model writes the lookup's own rows instead */
    const float *gradients;    /* this rank's, of all the model's tensors, and then its loss */
    transfer sum;
} dense_step;

/* Its status is yet to be agreed on. */
static sb_status dense_forward_and_back(network *n, const lookup *l, const samples *s,
                                        dense_step *d)
{
    d->pooled_gradient = n->model ? (sb_matrix){0} : s->gradient;
    if (!n->model) {
        return SB_OK;
    }
    batch_place place = {n->trained.global_sample_count, n->trained.first_sample};
    SB_TRY(start_dense(n, l, FOR_GRADIENTS));
    SB_TRY(executor_forward_and_back(&n->executor, s, n->features, place, &d->gradients));
    return check_loss(d->gradients[n->model->graph.tensors.float_count]);
}

static sb_status dense_sum_begin(const network *n, dense_step *d)
{
    if (!n->model) {
        return SB_OK;
    }
    const tensor_list *tensors = &n->model->graph.tensors;
    SB_TRY(comm_sum_begin(n->context, DOING_DENSE_SUM, d->gradients, tensors->sums,
                          tensors->float_count + 1, &d->sum));
    return n->overlaps ? SB_OK : transfer_end(&d->sum);
}

static sb_status dense_update(const network *n, dense_step *d, double lr_scale, double *loss)
{
    model *m = n->model;
    if (!m) {
        return SB_OK;
    }
    SB_TRY(n->overlaps ? transfer_end(&d->sum) : SB_OK);
    meter_switch(&n->context->meter, DOING_DENSE);
    if (n->optimizer.clip_norm > 0) {
        tensors_clip(&m->graph.tensors, n->optimizer.clip_norm);
    }
    model_update(m, collection_team(n->tables), lr_scale);
    model_average(m, collection_team(n->tables), m->steps - n->schedule_origin);
    *loss = m->graph.tensors.sums[m->graph.tensors.float_count];
    return check_loss(*loss);
}

static sb_status at_step(int64_t step, sb_status status)
{
    return status_at(status, "step %" PRId64, step);
}

sb_status network_train_step(network *n, const samples *s, sb_status local, const lookahead *next,
                             double *loss)
{
    int64_t step = sb_collection_steps(n->tables) + 1;
    double lr_scale = schedule_lr_scale(&n->optimizer.schedule, step - n->schedule_origin);
    call entered = call_of(n, "a training step");
    lookup *l = n->ahead;
    n->ahead = NULL;
    dense_step dense = {0};

    /* Ids -> a pooled vector for each bag. The next samples are read while the vectors travel,
     * and their ids travel during the rest of the step. */
    SB_TRY(pool(n, s, FOR_TRAINING, local, &l));
    sb_status read = next ? next->read(next->reader) : SB_OK;
    read = status_first(lookup_expand(l), read);
    SB_TRY(next ? begin_lookup(n, next->samples, read, &n->ahead) : read);
    n->trained = lookup_facts(l);

    /* Pooled vectors -> logits [samples, labels] -> loss, and back to the owners of the rows. */
    sb_status of_loss = dense_forward_and_back(n, l, s, &dense);
    SB_TRY(at_step(step, step_prepare(l, dense.pooled_gradient, lr_scale, entered, of_loss)));

    /* The dense gradients are summed while the rows are updated. Begun any sooner, the sum would
     * take the link from the rows' gradients, which that update waits for. */
    SB_TRY(dense_sum_begin(n, &dense));
    SB_TRY(step_apply(n->tables));
    return at_step(step, dense_update(n, &dense, lr_scale, loss));
}
