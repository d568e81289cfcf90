/* Divides a batch's samples into lanes of about equal work, and chooses the length of their blocks.
 */
#ifndef SB_NN_DIVISION_H
#define SB_NN_DIVISION_H

#include "base/arena.h"
#include "base/team.h"
#include "kernel/dense_load.h"

struct pass;

/* Work is time, in floats moved. */
typedef struct division {
    int64_t least_sample_work; /* of a sample with no pairs */
    int64_t work;              /* this and the rest are of the latest batch */
    int64_t *sample_works;
    int64_t lane_count;
    range *lane_samples;
} division;

division division_for(dense_load load);

/* The pass has its samples and features. Long histories lower its most_block_samples. */
sb_status divide_batch(arena *memory, team threads, struct pass *shared, division *d);

#endif
