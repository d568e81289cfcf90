/* A job's data, read and encoded. Every rank reads all of it, and so has the same vocabularies. */
#ifndef SB_DATA_CORPUS_H
#define SB_DATA_CORPUS_H

#include "data/dataset.h"

typedef struct corpus {
    encoder encoder;
    dataset train;
    dataset eval;
    sb_table *tables; /* the job's, with the encoder's keys, and sizes measured from the data */
    name_list warnings;
} corpus;

/* Local. Refuses data that takes more than `*budget` bytes, and takes its bytes out of that. */
sb_status corpus_load(arena *memory, const sb_job *job, int64_t *budget, corpus *c);

#endif
