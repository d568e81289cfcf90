/* The public functions on lookups. Each checks that its handle is in the right state, so that
 * misuse is an error on all ranks and never reaches the lookup. */
#include "base/handle.h"
#include "embed/collection_private.h"

static call call_on(const sb_lookup *handle, const char *function)
{
    call entered = collection_call(handle->collection, function);
    entered.lookup = handle->lookup->number;
    return entered;
}

static sb_status check_is_open(const sb_lookup *handle)
{
    SB_TRY(require_given(handle, "lookup"));
    return handle->lookup
               ? SB_OK
               : REFUSE("the lookup has ended: it has had its backward, or was discarded");
}

static sb_status check_state(const sb_lookup *handle, lookup_state needed)
{
    SB_TRY(check_is_open(handle));
    if (handle->lookup->state == needed) {
        return SB_OK;
    }
    return REFUSE("lookup %" PRId64 " %s", handle->lookup->number,
                  needed == LOOKUP_BEGUN ? "has been waited for already"
                                         : "has no output yet; call sb_lookup_wait first");
}

/* Takes over a fault, and tells the other ranks, unless there is no handle to reach them by. */
static sb_status refuse_on_all(const sb_lookup *handle, const char *function, sb_status fault)
{
    return handle ? collection_enter(handle->collection, function, fault) : fault;
}

static sb_lookup *new_handle(sb_collection *c, lookup *l)
{
    sb_lookup *handle = NULL;
    do {
        handle = &c->handles[c->next_handle++ % HANDLE_COUNT];
    } while (handle->lookup);
    *handle = (sb_lookup){c, l};
    return handle;
}

sb_status sb_lookup_begin_with(sb_collection *collection, const sb_batch *batch,
                               const sb_lookup_options *options, sb_lookup **handle)
{
    lookup *l = NULL;
    *handle = NULL;
    SB_TRY(lookup_begin(collection, (lookup_request){batch, options, NULL},
                        collection_call(collection, "sb_lookup_begin"),
                        RESERVE(&collection->memory, collection->handles, HANDLE_COUNT), &l));
    *handle = new_handle(collection, l);
    return SB_OK;
}

sb_status sb_lookup_begin(sb_collection *collection, const sb_batch *batch, sb_lookup **handle)
{
    return sb_lookup_begin_with(collection, batch, NULL, handle);
}

sb_status sb_lookup_shape(const sb_lookup *handle, sb_matrix *shape)
{
    SB_TRY(check_is_open(handle));
    const lookup_features *features = &handle->lookup->route.features;
    *shape = (sb_matrix){.rows = features->batch.sample_count, .columns = features->width};
    return SB_OK;
}

static sb_status find_feature(const sb_lookup *handle, int64_t table, int64_t feature,
                              bool has_columns, const lookup_feature **found)
{
    int64_t index = 0;
    SB_TRY(collection_find_feature(handle->collection, table, feature, ANY_FEATURE, &index));
    const lookup_feature *f = *found = &handle->lookup->route.features.items[index];
    const char *fault = NULL;
    if (!feature_is_chosen(f)) {
        fault = "is not in this lookup";
    } else if (has_columns && f->column < 0) {
        fault = "has no columns in this lookup; see sb_lookup_feature";
    } else if (!has_columns && f->column >= 0) {
        fault = "is in the pooled output; see sb_lookup_columns";
    }
    return fault
               ? REFUSE("table \"%s\", feature \"%s\": %s", f->of->table->name, f->of->name, fault)
               : SB_OK;
}

sb_status sb_lookup_columns(const sb_lookup *handle, int64_t table, int64_t feature,
                            sb_matrix whole, sb_matrix *part)
{
    const lookup_feature *f = NULL;
    SB_TRY(check_is_open(handle));
    SB_TRY(find_feature(handle, table, feature, true, &f));
    SB_TRY(matrix_import(&whole, max64(whole.rows, 0), handle->lookup->route.features.width,
                         "whole matrix"));
    *part = feature_output(f, whole);
    return SB_OK;
}

sb_status sb_lookup_feature(const sb_lookup *handle, int64_t table, int64_t feature,
                            sb_feature_vectors *description)
{
    const lookup_feature *f = NULL;
    SB_TRY(check_state(handle, LOOKUP_POOLED));
    SB_TRY(find_feature(handle, table, feature, false, &f));
    sb_feature_vectors described = feature_vectors(&handle->lookup->route.features, f);
    return STRUCT_EXPORT(description, &described);
}

sb_status sb_lookup_wait(sb_lookup *handle, sb_matrix pooled)
{
    sb_status fault = check_state(handle, LOOKUP_BEGUN);
    if (fault) {
        return refuse_on_all(handle, __func__, fault);
    }
    lookup *l = handle->lookup;
    purpose why = l->route.features.options.no_gradient ? FOR_EVALUATION : FOR_TRAINING;
    call entered = call_on(handle, __func__);
    SB_TRY(lookup_pool(l, (lookup_output){pooled, why}, &entered, SB_OK));
    features_clear_gradients(&l->route.features);
    return lookup_expand(l);
}

static sb_status check_backward(const sb_lookup *handle)
{
    SB_TRY(check_state(handle, LOOKUP_POOLED));
    return handle->lookup->why == FOR_TRAINING
               ? SB_OK
               : REFUSE("lookup %" PRId64
                        " was begun with no_gradient, so it can only be discarded",
                        handle->lookup->number);
}

static sb_status check_weighted_backward(const sb_lookup *handle, const float *weight_gradient,
                                         int64_t count)
{
    SB_TRY(check_backward(handle));
    const lookup_features *features = &handle->lookup->route.features;
    if (!features->options.weight_gradients) {
        return REFUSE("lookup %" PRId64 " was not begun with weight_gradients",
                      handle->lookup->number);
    }
    if (count != features->value_count) {
        return REFUSE("rank %d: the batch has %" PRId64 " values, but there is room for %" PRId64
                      " gradients of weights",
                      handle->collection->context->rank, features->value_count, count);
    }
    return count > 0 ? require_given(weight_gradient, "room for the weights' gradients") : SB_OK;
}

static sb_status end_by_backward(sb_lookup *handle, const char *function, sb_status fault,
                                 sb_matrix gradient, float *weight_gradient)
{
    if (fault) {
        return refuse_on_all(handle, function, fault);
    }
    SB_TRY(lookup_backward(handle->lookup, gradient, weight_gradient, call_on(handle, function)));
    handle->lookup = NULL;
    return SB_OK;
}

sb_status sb_lookup_backward(sb_lookup *handle, sb_matrix gradient)
{
    return end_by_backward(handle, __func__, check_backward(handle), gradient, NULL);
}

/* A rank with no values takes part all the same, for the rows that it owns. */
sb_status sb_lookup_backward_weighted(sb_lookup *handle, sb_matrix gradient, float *weight_gradient,
                                      int64_t count)
{
    return end_by_backward(handle, __func__,
                           check_weighted_backward(handle, weight_gradient, count), gradient,
                           weight_gradient ? weight_gradient : &(float){0});
}

sb_status sb_lookup_discard(sb_lookup *handle)
{
    if (!handle) {
        return SB_OK;
    }
    SB_TRY(check_is_open(handle));
    lookup *l = handle->lookup;
    handle->lookup = NULL;
    return lookup_discard(l);
}
