/* Sums the gradients of data-parallel tables. Every rank takes the same step from the same sums, so
 * the copies stay equal to the bit. */
#include "embed/update/replicas.h"

static int64_t floats_of(const owned_shard *s)
{
    sb_matrix weights = s->parameters.weights;
    return s->kind == UPDATE_REPLICA ? (int64_t)replica_floats(weights.rows, weights.columns) : 0;
}

sb_status replicas_init(arena *memory, const owner *o, replicas *all)
{
    for (int64_t i = 0; i < o->shard_count; i++) {
        const owned_shard *s = &o->shards[i];
        all->float_count += floats_of(s);
        all->most_rows =
            max64(all->most_rows, s->kind == UPDATE_REPLICA ? s->parameters.weights.rows : 0);
    }
    return transfer_arena(memory, o->vectors->context, &all->memory);
}

static int64_t summed_count(const replicas *all)
{
    return all->carried_count + all->float_count;
}

static sb_status reserve_sum(replicas *all)
{
    SB_TRY(RESERVE(all->memory, all->own, summed_count(all)));
    return RESERVE(all->memory, all->summed, summed_count(all));
}

sb_status replicas_carry(replicas *all, carried_sum *carried)
{
    all->carried_count = carried->count;
    all->ends_at_once = !carried->overlaps;
    if (summed_count(all) > INT32_MAX) {
        return REFUSE("the dense model and the data-parallel tables have more than %d floats to "
                      "sum; shard those tables, or set train.dense_update: shared",
                      INT32_MAX);
    }
    SB_TRY(reserve_sum(all));
    carried->terms = all->own;
    carried->sums = all->summed;
    return SB_OK;
}

sb_status replicas_reserve(replicas *all)
{
    arena *memory = all->memory;
    SB_TRY(reserve_sum(all));
    SB_TRY(RESERVE(memory, all->rows, all->most_rows));
    SB_TRY(RESERVE(memory, all->ends, all->most_rows));
    return RESERVE(memory, all->terms, all->most_rows);
}

/* Writes the shard's gradient as a whole matrix, by an SGD step at a rate of -1 from zeros. */
static void write_gradient(owned_shard *s, updater u, float *start)
{
    sb_matrix shape = s->parameters.weights;
    parameters gradient = {.weights = matrix_of(start, shape.rows, shape.columns)};
    row_gradients work = updater_gradients(u, s);
    memset(start, 0, (size_t)floats_of(s) * sizeof *start);
    updater_update_rows(u, &gradient, &(optimizer_step){SB_OPTIMIZER_SGD, .lr = -1}, work);
    float *marks = matrix_row(gradient.weights, shape.rows);
    for (int64_t i = 0; i < work.bags.count; i++) {
        marks[work.rows[i]] = 1;
    }
}

sb_status replicas_sum_begin(replicas *all, const owner *o, updater u)
{
    if (summed_count(all) == 0) {
        return SB_OK;
    }
    float *start = all->own + all->carried_count;
    for (int64_t i = 0; i < o->shard_count; i++) {
        owned_shard *s = &o->shards[i];
        if (s->kind == UPDATE_REPLICA) {
            write_gradient(s, u, start);
            start += floats_of(s);
        }
    }
    sb_context *context = u.vectors->context;
    activity what = all->carried_count > 0 ? DOING_DENSE_SUM : DOING_REPLICA_SUM;
    activity before = meter_switch(&context->meter, what);
    SB_TRY(comm_sum_begin(context, what, all->own, all->summed, summed_count(all), &all->sum));
    meter_switch(&context->meter, before);
    return all->ends_at_once ? transfer_end(&all->sum) : SB_OK;
}

static sb_status end_sum(replicas *all)
{
    return all->ends_at_once ? SB_OK : transfer_end(&all->sum);
}

/* Each touched row gets a bag of one term, its summed gradient. */
static row_gradients list_touched_rows(const replicas *all, sb_matrix shape, const float *start)
{
    const float *marks = start + shape.rows * shape.columns;
    uint32_t count = 0;
    for (int64_t row = 0; row < shape.rows; row++) {
        all->rows[count] = (uint32_t)row;
        all->terms[count] = (uint32_t)(row * shape.columns);
        all->ends[count] = count + 1;
        count += marks[row] > 0;
    }
    return (row_gradients){all->rows, {count, all->ends, .terms = all->terms}, .base = start};
}

sb_status replicas_update(replicas *all, const owner *o, updater u)
{
    if (summed_count(all) == 0) {
        return SB_OK;
    }
    SB_TRY(end_sum(all));
    const float *start = all->summed + all->carried_count;
    for (int64_t i = 0; i < o->shard_count; i++) {
        owned_shard *s = &o->shards[i];
        if (s->kind == UPDATE_REPLICA) {
            updater_take_step(u, s, list_touched_rows(all, s->parameters.weights, start));
            start += floats_of(s);
        }
    }
    return SB_OK;
}

sb_status replicas_square_sums(replicas *all, const owner *o, double *square)
{
    *square = 0;
    if (summed_count(all) == 0) {
        return SB_OK;
    }
    SB_TRY(end_sum(all));
    const float *start = all->summed + all->carried_count;
    for (int64_t i = 0; i < o->shard_count; i++) {
        const owned_shard *s = &o->shards[i];
        sb_matrix shape = s->parameters.weights;
        for (int64_t at = 0; s->kind == UPDATE_REPLICA && at < shape.rows * shape.columns; at++) {
            *square += (double)start[at] * start[at];
        }
        start += floats_of(s);
    }
    return SB_OK;
}
