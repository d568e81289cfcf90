/* Cuts a model's weights into pieces and shares. */
#include "step/dense_sum.h"

/* Shares end between rows, since a row's weights may have one optimizer state. */
static sb_status share_piece(arena *lent, dense_sum_request request, range floats,
                             shared_sum *piece)
{
    SCOPED_ARENA(scratch);
    sb_context *context = collection_context(request.tables);
    const tensor_list *tensors = &request.model->graph.tensors;
    int64_t *bounds = NULL;
    SB_TRY(RESERVE(&scratch, bounds, context->size + 1));
    for (int i = 0; i < context->size; i++) {
        int64_t even = floats.begin + range_share(range_size(floats), i, context->size).begin;
        bounds[i] = tensors_row_start(tensors, even);
    }
    bounds[context->size] = floats.end;
    sum_request asked = {bounds, request.model->wire_dtype, collection_team(request.tables)};
    SB_TRY(shared_sum_init(lent, context, asked, piece));
    tensors_share(tensors, floats, shared_sum_share(piece));
    return SB_OK;
}

sb_status dense_sum_init(arena *lent, dense_sum_request request, dense_sum *d)
{
    const sb_context *context = collection_context(request.tables);
    const tensor_list *tensors = &request.model->graph.tensors;
    int64_t count = tensors->float_count;
    dense_load needs = model_load(request.model);
    *d = (dense_sum){.is_shared = dense_is_shared(&needs, context->size, context->nodes.count)};
    d->carried = (carried_sum){.count = d->is_shared ? 1 : count + 1, .overlaps = request.overlaps};
    SB_TRY(collection_carry_sum(request.tables, &d->carried));
    if (!d->is_shared) {
        d->gradients = d->carried.terms;
        d->sums = d->carried.sums;
        return SB_OK;
    }
    SB_TRY(RESERVE(lent, d->gradients, count + 1));
    d->sums = d->gradients;
    d->later_layers = tensors_middle(tensors);
    SB_TRY(share_piece(lent, request, (range){d->later_layers, count}, &d->pieces[LATER_LAYERS]));
    return share_piece(lent, request, (range){0, d->later_layers}, &d->pieces[EARLIER_LAYERS]);
}
