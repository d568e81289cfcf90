/* A job's data, read and encoded. Every rank reads all of it, and so has the same vocabularies. */
#ifndef SB_DATA_CORPUS_H
#define SB_DATA_CORPUS_H

#include "data/dataset.h"

typedef struct corpus {
    encoder encoder;
    dataset train;
    dataset eval;
    sb_table *tables; /* the job's, with the encoder's keys, and the sizes of the vocabularies */
    name_list warnings;
} corpus;

/* Local. Refuses data that takes more than `budget` bytes. The vocabularies are as in
 * encoder_options. */
sb_status corpus_load(arena *memory, const sb_job *job, dictionary *vocabularies, int64_t budget,
                      corpus *c);

int64_t corpus_bytes(const corpus *c);

/* The largest batch that the run will have. */
int64_t corpus_batch_size(const corpus *c, const train_config *config);

/* The first samples that the run trains on, for the planner. */
sb_status corpus_sample(arena *memory, const corpus *c, const train_config *config, gathered *out);

#endif
