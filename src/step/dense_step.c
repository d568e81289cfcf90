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

static sb_status end_piece(network *n, int piece)
{
    activity before = meter_switch(&n->context->meter, DOING_DENSE_SUM);
    SB_TRY(shared_sum_end(&n->sum.pieces[piece], n->sum.gradients));
    meter_switch(&n->context->meter, before);
    return SB_OK;
}

static sb_status begin_piece(network *n, int piece)
{
    activity before = meter_switch(&n->context->meter, DOING_DENSE_SUM);
    SB_TRY(shared_sum_begin(&n->sum.pieces[piece], n->sum.gradients));
    meter_switch(&n->context->meter, before);
    return n->overlaps ? SB_OK : end_piece(n, piece);
}

/* Sums the later layers' gradients during the rest of the way back. A rank with a fault takes part,
 * since the others learn of it only at the step's vote. */
static sb_status finish_while_summing(network *n, sb_status local)
{
    sb_status summed = begin_piece(n, LATER_LAYERS);
    if (summed) {
        return status_first(summed, local);
    }
    local = local ? local : executor_finish_back(&n->executor);
    n->sum.carried.terms[0] = n->sum.gradients[n->model->graph.tensors.float_count];
    return status_first(n->overlaps ? end_piece(n, LATER_LAYERS) : SB_OK, local);
}

sb_status dense_forward_and_back(network *n, const lookup *l, const samples *s,
                                 sb_matrix *pooled_gradient)
{
    *pooled_gradient = n->model ? (sb_matrix){0} : s->gradient;
    if (!n->model) {
        return SB_OK;
    }
    batch_place place = {n->trained.global_sample_count, n->trained.first_sample};
    sb_status local = start_dense(n, l, FOR_GRADIENTS);
    if (!local) {
        local = executor_forward_and_back(&n->executor, s, n->features, place, n->sum.later_layers);
    }
    SB_TRY(n->sum.is_shared ? finish_while_summing(n, local) : local);
    return check_loss(n->sum.gradients[n->model->graph.tensors.float_count]);
}

sb_status dense_sum_begin(network *n)
{
    return n->sum.is_shared ? begin_piece(n, EARLIER_LAYERS) : SB_OK;
}

static sb_status clip(const network *n)
{
    const tensor_list *tensors = &n->model->graph.tensors;
    double squares = tensors_square_gradients(tensors, n->sum.sums);
    SB_TRY(n->sum.is_shared ? comm_reduce_doubles(n->context, COMM_SUM, &squares, 1) : SB_OK);
    float scale = (float)(n->optimizer.clip_norm / sqrt(squares));
    if (scale < 1) {
        tensors_scale_gradients(tensors, n->sum.sums, scale);
    }
    return SB_OK;
}

static sb_status gather_weights(network *n)
{
    float *weights = n->model->graph.tensors.weights;
    meter_switch(&n->context->meter, DOING_DENSE_SUM);
    for (int piece = 0; piece < PIECE_COUNT; piece++) {
        SB_TRY(shared_gather_begin(&n->sum.pieces[piece], weights));
    }
    for (int piece = 0; piece < PIECE_COUNT; piece++) {
        SB_TRY(shared_gather_end(&n->sum.pieces[piece], weights));
    }
    meter_switch(&n->context->meter, DOING_DENSE);
    return SB_OK;
}

sb_status dense_apply(network *n, double lr_scale, double *loss)
{
    model *m = n->model;
    const dense_sum *d = &n->sum;
    if (!m) {
        return SB_OK;
    }
    meter_switch(&n->context->meter, DOING_DENSE);
    SB_TRY(d->is_shared && n->overlaps ? end_piece(n, EARLIER_LAYERS) : SB_OK);
    SB_TRY(n->optimizer.clip_norm > 0 ? clip(n) : SB_OK);
    model_update(m, collection_team(n->tables), d->sums, lr_scale);
    SB_TRY(d->is_shared ? gather_weights(n) : SB_OK);
    model_average(m, collection_team(n->tables), m->steps - n->schedule_origin);
    *loss = d->carried.sums[d->carried.count - 1];
    return check_loss(*loss);
}
