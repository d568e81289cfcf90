/* The generators of sb_synth. Each gives a job, a CSV header and any number of rows. */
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

/* A learnable click log with sessions, whose number of users grows with `row_count`. */
sb_status generator_of_clicks(arena *memory, uint64_t seed, int64_t row_count, generator *g);

/* Rows with a job's columns, whose bags follow its tables' hints bag_size and distinct_bags. */
sb_status generator_like(arena *memory, uint64_t seed, const sb_job *job, generator *g);

#endif
