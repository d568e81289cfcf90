/* This rank's share of each batch of a corpus. */
#ifndef SB_TRAIN_FEED_H
#define SB_TRAIN_FEED_H

#include "data/corpus.h"
#include "data/order.h"
#include "dist/transfer.h"

typedef struct feed {
    arena *memory;
    sb_context *context;
    const corpus *corpus;
    const train_config *config;
    int64_t first_step; /* of this job, which may have another batch size than the one before */
    cursor first;       /* where that starts */
    int64_t *rows;
    gathered batches[2]; /* in turn, so that the next can be read during a step */
} feed;

static inline int64_t feed_batch_count(const feed *f, const dataset *data)
{
    return divide_up(data->row_count, f->config->batch_size);
}

/* Where a step starts. Steps count from 0, and run on through the epochs. */
cursor feed_cursor(const feed *f, int64_t step);

/* The steps of the whole run, by the job's epochs and max_steps. */
int64_t feed_step_count(const feed *f);

/* Where the samples of a step, or of an eval batch, are once they have been read. */
static inline const samples *feed_samples(const feed *f, int64_t number)
{
    return &f->batches[number % 2].samples;
}

/* Both are local. A share may be empty. */
sb_status feed_read_step(feed *f, int64_t step);
sb_status feed_read_eval(feed *f, int64_t batch);

#endif
