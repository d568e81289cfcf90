/* This rank's share of each batch of a corpus. */
#ifndef SB_RUN_FEED_H
#define SB_RUN_FEED_H

#include "data/load/corpus.h"

typedef struct feed {
    arena *memory;
    sb_context *context;
    const corpus *corpus;
    const train_config *config;
    int64_t first_step; /* of this job; an earlier job may have had another batch size */
    cursor first;       /* the position in the data at first_step */
    shuffler shuffler;
    part_reader *reader; /* for rows in the files' order */
    record_list slice;
    decoded batches[2]; /* used in turn, so that the next can be read during a step */
    decoded eval_batch;
} feed;

/* Local. The feed must not move. */
sb_status feed_init(arena *memory, sb_context *context, const corpus *c, feed *f);

static inline int64_t feed_batch_count(const feed *f, const dataset *data)
{
    return divide_up(data->row_count, f->config->batch_size);
}

/* Where a step starts. Steps count from 0, and run on through the epochs. */
cursor feed_cursor(const feed *f, int64_t step);

/* The step at which the run ends: after the job's epochs, or max_steps after step `origin`. */
int64_t feed_step_count(const feed *f, int64_t origin);

/* Where the samples of a step are once they have been read. */
static inline const samples *feed_samples(const feed *f, int64_t step)
{
    return &f->batches[step % 2].samples;
}

/* All ranks must read the same steps in order, since the shuffler communicates at some. The status
 * is local, and still needs a vote. A rank's share may be empty. */
sb_status feed_read_step(feed *f, int64_t step);

/* Local. Fills eval_batch. */
sb_status feed_read_eval(feed *f, const dataset *data, int64_t batch);

#endif
