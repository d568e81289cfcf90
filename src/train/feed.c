/* Ranks take contiguous slices of a batch's positions. */
#include "train/feed.h"

static int64_t steps_left_in_first_epoch(const feed *f)
{
    return divide_up(f->corpus->train.row_count - f->first.position, f->config->batch_size);
}

cursor feed_cursor(const feed *f, int64_t step)
{
    int64_t size = f->config->batch_size;
    int64_t later = step - f->first_step - steps_left_in_first_epoch(f);
    if (later < 0) {
        return (cursor){f->first.epoch, f->first.position + (step - f->first_step) * size};
    }
    int64_t in_an_epoch = feed_batch_count(f, &f->corpus->train);
    return (cursor){f->first.epoch + 1 + later / in_an_epoch, later % in_an_epoch * size};
}

int64_t feed_step_count(const feed *f)
{
    int64_t later_epochs = f->config->epochs - f->first.epoch - 1;
    int64_t left =
        steps_left_in_first_epoch(f) + later_epochs * feed_batch_count(f, &f->corpus->train);
    return min64(f->first_step + (later_epochs < 0 ? 0 : left), f->config->max_steps);
}

/* The last batch of an epoch may be short. A NULL order is the files'. */
static sb_status read_slice(feed *f, const dataset *data, const sample_order *order, int64_t first,
                            int64_t number)
{
    sb_context *context = f->context;
    int64_t size = min64(f->config->batch_size, data->row_count - first);
    range slice = range_piece(size, context->rank, context->size);
    meter_switch(&context->meter, DOING_READ);
    SB_TRY(RESERVE(f->memory, f->rows, range_size(slice)));
    for (int64_t i = 0; i < range_size(slice); i++) {
        int64_t position = first + slice.begin + i;
        f->rows[i] = order ? order_row(*order, position) : position;
    }
    return dataset_gather(f->memory, data, &f->corpus->encoder,
                          (sb_ints){f->rows, range_size(slice), SB_INT64}, dist_team(context, 1),
                          &f->batches[number % 2]);
}

sb_status feed_read_step(feed *f, int64_t step)
{
    const dataset *data = &f->corpus->train;
    cursor at = feed_cursor(f, step);
    sample_order order = order_of_epoch(data->row_count, (uint64_t)f->config->seed, at.epoch);
    return read_slice(f, data, f->config->shuffle ? &order : NULL, at.position, step);
}

sb_status feed_read_eval(feed *f, int64_t batch)
{
    return read_slice(f, &f->corpus->eval, NULL, batch * f->config->batch_size, batch);
}
