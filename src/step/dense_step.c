/* Runs a network's model on a lookup, sums its gradients over the ranks, and updates it. */
#include "step/dense_step.h"

#include <math.h>

/* Gives the model the lookup's vectors, and packs its weights, which may have changed. */
static sb_status start_dense(network *n, const lookup *l, model_use use)
{
    meter_switch(&n->context->meter, DOING_DENSE);
    for (int64_t i = 0; i < n->model->graph.feature_count; i++) {
        n->features[i] = lookup_rows(l, i);
    }
    return executor_pack(&n->executor, n->model, use);
}

sb_status dense_forward(network *n, const lookup *l, const samples *s)
{
    SB_TRY(start_dense(n, l, FOR_SCORES));
    return executor_forward(&n->executor, s, n->features);
}

static sb_status check_loss(double loss)
{
    return isfinite(loss)
               ? SB_OK
               : status_new(SB_ERROR_DIVERGED, "the loss is not finite; lower the learning rates");
}

sb_status dense_forward_and_back(network *n, const lookup *l, const samples *s, dense_step *d)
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

sb_status dense_sum_begin(const network *n, dense_step *d)
{
    if (!n->model) {
        return SB_OK;
    }
    const tensor_list *tensors = &n->model->graph.tensors;
    SB_TRY(comm_sum_begin(n->context, DOING_DENSE_SUM, d->gradients, tensors->sums,
                          tensors->float_count + 1, &d->sum));
    return n->overlaps ? SB_OK : transfer_end(&d->sum);
}

sb_status dense_update(const network *n, dense_step *d, double lr_scale, double *loss)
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
