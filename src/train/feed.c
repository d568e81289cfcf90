/* Ranks take contiguous slices of a batch's positions. */
#include "train/feed.h"

#include "data/order.h"

/* The last batch of an epoch may be short. A NULL order is the files'. */
static sb_status read_slice(feed *f, const dataset *data, const sample_order *order, int64_t number)
{
    sb_context *context = f->context;
    int64_t first = number % feed_batch_count(f, data) * f->config->batch_size;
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
    sample_order order = order_of_epoch(data->row_count, (uint64_t)f->config->seed,
                                        step / feed_batch_count(f, data));
    return read_slice(f, data, f->config->shuffle ? &order : NULL, step);
}

sb_status feed_read_eval(feed *f, int64_t batch)
{
    return read_slice(f, &f->corpus->eval, NULL, batch);
}
