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
    return lookup_begin_all(n->tables, &s->batch, "a lookup", local, begun);
}

/* Begins the lookup unless `*l` has begun, and pools it into the model's input. */
static sb_status pool(network *n, const samples *s, purpose why, sb_status local, lookup **l)
{
    if (!*l) {
        SB_TRY(begin_lookup(n, s, local, l));
        local = SB_OK;
    }
    if (!local) {
        local = n->model ? model_reserve(n->memory, n->model, s->count)
                         : matrix_reserve(n->memory, &n->pooled, s->count,
                                          sb_collection_width(n->tables));
    }
    sb_matrix pooled = n->model && !local ? model_pooled(n->model).value : n->pooled;
    return lookup_pool(*l, pooled, why,
                       call_of(n, why == FOR_TRAINING ? "a training step" : "an evaluation"),
                       local);
}

sb_status network_evaluate(network *n, const samples *s, sb_status local)
{
    lookup *l = NULL;
    SB_TRY(pool(n, s, FOR_EVALUATION, local, &l));
    SB_TRY(lookup_expand(l));
    if (n->model) {
        meter_switch(&n->context->meter, DOING_DENSE);
        model_forward(n->model, s);
    }
    return lookup_discard(l);
}

sb_matrix network_output(const network *n)
{
    return n->model ? n->model->logits.value : n->pooled;
}

static sb_status check_loss(double loss)
{
    return isfinite(loss)
               ? SB_OK
               : status_new(SB_ERROR_DIVERGED, "the loss is not finite; lower the learning rates");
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

/* The dense half of one step. Without a model its functions do nothing, and the samples bring the
 * gradient of the pooled vectors. */
typedef struct dense_step {
    sb_matrix pooled_gradient; /* [samples, width] */
    const float *gradients;    /* this rank's, of all the model's tensors, and then its loss */
    transfer sum;
} dense_step;

/* Its status is yet to be agreed on. */
static sb_status dense_forward_and_back(const network *n, const samples *s, dense_step *d)
{
    model *m = n->model;
    d->pooled_gradient = m ? model_pooled(m).gradient : s->gradient;
    if (!m) {
        return SB_OK;
    }
    meter_switch(&n->context->meter, DOING_DENSE);
    batch_place place = {n->trained.global_sample_count, n->trained.first_sample};
    d->gradients = model_forward_and_back(m, s, place);
    if (n->optimizer.clip_pooled > 0) {
        clamp(d->pooled_gradient, (float)n->optimizer.clip_pooled);
    }
    return check_loss(d->gradients[m->tensors.float_count]);
}

static sb_status dense_sum_begin(const network *n, dense_step *d)
{
    if (!n->model) {
        return SB_OK;
    }
    const tensor_list *tensors = &n->model->tensors;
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
        tensors_clip(&m->tensors, n->optimizer.clip_norm);
    }
    model_update(m, lr_scale);
    *loss = m->tensors.sums[m->tensors.float_count];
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
    dense_step dense;

    /* Ids -> pooled vectors [samples, width]. The next samples are read while the vectors travel,
     * and their ids travel during the rest of the step. */
    SB_TRY(pool(n, s, FOR_TRAINING, local, &l));
    sb_status read = next ? next->read(next->reader) : SB_OK;
    read = status_first(lookup_expand(l), read);
    SB_TRY(next ? begin_lookup(n, next->samples, read, &n->ahead) : read);
    n->trained = lookup_facts(l);

    /* Pooled vectors -> logits [samples, labels] -> loss, and back to the owners of the rows. */
    sb_status of_loss = dense_forward_and_back(n, s, &dense);
    SB_TRY(at_step(step, step_prepare(l, dense.pooled_gradient, lr_scale, entered, of_loss)));

    /* The dense gradients are summed while the rows are updated. Begun any sooner, the sum would
     * take the link from the rows' gradients, which that update waits for. */
    SB_TRY(dense_sum_begin(n, &dense));
    SB_TRY(step_apply(n->tables));
    return at_step(step, dense_update(n, &dense, lr_scale, loss));
}
