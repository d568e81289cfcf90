/* Reads and decodes this rank's share of each batch, which is a contiguous range of its samples. */
#include "run/feed.h"

sb_status feed_init(arena *memory, sb_context *context, const corpus *c, feed *f)
{
    const train_config *config = &c->decoder.record_schema.job->train;
    *f = (feed){memory,
                context,
                c,
                config,
                .shuffler = corpus_shuffler(memory, context, c, config->batch_size),
                .eval_batch.is_held_out = true};
    return dataset_new_reader(memory, &f->reader);
}

static int64_t steps_left_in_first_epoch(const feed *f)
{
    return divide_up(f->corpus->splits.train.row_count - f->first.position, f->config->batch_size);
}

cursor feed_cursor(const feed *f, int64_t step)
{
    int64_t size = f->config->batch_size;
    int64_t later = step - f->first_step - steps_left_in_first_epoch(f);
    if (later < 0) {
        return (cursor){f->first.epoch, f->first.position + (step - f->first_step) * size};
    }
    int64_t in_an_epoch = feed_batch_count(f, &f->corpus->splits.train);
    return (cursor){f->first.epoch + 1 + later / in_an_epoch, later % in_an_epoch * size};
}

int64_t feed_step_count(const feed *f, int64_t origin)
{
    int64_t later_epochs = f->config->epochs - f->first.epoch - 1;
    int64_t left =
        steps_left_in_first_epoch(f) + later_epochs * feed_batch_count(f, &f->corpus->splits.train);
    return origin +
           min64(f->first_step - origin + (later_epochs < 0 ? 0 : left), f->config->max_steps);
}

/* The last batch of an epoch may be short. */
static sb_status read_in_order(feed *f, const dataset *data, int64_t first)
{
    range slice = range_share(min64(f->config->batch_size, data->row_count - first),
                              f->context->rank, f->context->size);
    records_clear(&f->slice);
    return dataset_read(data, f->reader, (range){first + slice.begin, first + slice.end}, f->memory,
                        &f->slice);
}

static sb_status decode(feed *f, decoded *batch)
{
    return decoder_make_batch(f->memory, &f->corpus->decoder, &f->slice, comm_team(f->context, 1),
                              batch);
}

sb_status feed_read_step(feed *f, int64_t step)
{
    cursor at = feed_cursor(f, step);
    meter_switch(&f->context->meter, DOING_READ);
    SB_TRY(f->config->shuffle ? shuffler_deal(&f->shuffler, at, &f->slice)
                              : read_in_order(f, &f->corpus->splits.train, at.position));
    return decode(f, &f->batches[step % 2]);
}

sb_status feed_read_eval(feed *f, const dataset *data, int64_t batch)
{
    meter_switch(&f->context->meter, DOING_READ);
    SB_TRY(read_in_order(f, data, batch * f->config->batch_size));
    return decode(f, &f->eval_batch);
}
