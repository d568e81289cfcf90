/* What makes up the rows of a generated data set. */
#ifndef SB_STARTER_GENERATOR_H
#define SB_STARTER_GENERATOR_H

#include "job/job.h"

typedef struct generator {
    span job;
    span header;
    int64_t most_line_bytes;
    /* Writes the next row, with its line break. Returns its length. */
    int64_t (*print_row)(void *state, char *line);
    void *state;
} generator;

/* A learnable click log with sessions, which has more users the more rows it is to have. */
sb_status generator_of_clicks(arena *memory, uint64_t seed, int64_t row_count, generator *g);

/* Rows with a job's columns, and the bag sizes and repeats of its hints. */
sb_status generator_like(arena *memory, uint64_t seed, const sb_job *job, generator *g);

#endif
