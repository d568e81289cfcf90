/* This rank's share of each batch of a corpus. */
#ifndef SB_TRAIN_FEED_H
#define SB_TRAIN_FEED_H

#include "data/corpus.h"
#include "dist/transfer.h"

typedef struct feed {
    arena *memory;
    sb_context *context;
    const corpus *corpus;
    const train_config *config;
    int64_t *rows;
    gathered batches[2]; /* in turn, so that the next can be read during a step */
} feed;

static inline int64_t feed_batch_count(const feed *f, const dataset *data)
{
    return divide_up(data->row_count, f->config->batch_size);
}

/* Where the samples of a step, or of an eval batch, are once they have been read. */
static inline const samples *feed_samples(const feed *f, int64_t number)
{
    return &f->batches[number % 2].samples;
}

/* Both are local, and count from 0. A share may be empty. Steps run on through the epochs. */
sb_status feed_read_step(feed *f, int64_t step);
sb_status feed_read_eval(feed *f, int64_t batch);

#endif
