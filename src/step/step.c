/* A network's training step and its evaluation. */
#include "job/optimizer.h"
#include "step/dense_step.h"

static sb_status begin_lookup(network *n, const samples *s, sb_status local, lookup **begun)
{
    sb_lookup_options all = lookup_of_all(n->tables, n->model ? UNEXPANDED : EXPANDED);
    return lookup_begin(n->tables, (lookup_request){&s->batch, &all, NULL},
                        collection_call(n->tables, "a lookup"), local, begun);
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
    return lookup_pool(*l, (lookup_output){n->pooled, why}, NULL, local);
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

static sb_status at_step(int64_t step, sb_status status)
{
    return status_at(status, "step %" PRId64, step);
}

sb_status network_train_step(network *n, const samples *s, sb_status local, const lookahead *next,
                             double *loss)
{
    int64_t step = sb_collection_steps(n->tables) + 1;
    double lr_scale = schedule_lr_scale(&n->optimizer.schedule, step - n->schedule_origin);
    lookup *l = n->ahead;
    n->ahead = NULL;
    sb_matrix gradient;

    /* Ids -> a pooled vector for each bag. The next samples are read while the vectors travel,
     * and their ids travel during the rest of the step. */
    SB_TRY(pool(n, s, FOR_TRAINING, local, &l));
    sb_status read = next ? next->read(next->reader) : SB_OK;
    read = status_first(lookup_expand(l), read);
    SB_TRY(next ? begin_lookup(n, next->samples, read, &n->ahead) : read);
    n->trained = lookup_facts(l);

    /* Pooled vectors -> logits [samples, labels] -> loss, and back to the owners of the rows. */
    sb_status of_loss = dense_forward_and_back(n, l, s, &gradient);
    n->flag.is_raised = n->flag.raises && n->flag.raises(n->flag.user);
    SB_TRY(at_step(step, step_prepare(l, gradient, lr_scale, NULL, of_loss, &n->flag.is_raised)));

    /* The dense gradients that are left are summed while the rows are updated. Begun any sooner,
     * the sum would take the link from the rows' gradients, which that update waits for. */
    SB_TRY(dense_sum_begin(n));
    SB_TRY(step_apply(n->tables));
    return at_step(step, dense_apply(n, lr_scale, loss));
}
