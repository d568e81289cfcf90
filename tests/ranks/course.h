/* A seeded run of steps on tables of every sharding, to compare ways of running it. */
#ifndef SB_TESTS_COURSE_H
#define SB_TESTS_COURSE_H

#include "ranks/world.h"

enum { COURSE_STEPS = 4, COURSE_SAMPLES = 40 };

/* All tables are of `dtype`. */
sb_collection *course_tables(sb_dtype dtype, sb_dtype wire_dtype);

/* Fresh tables under the plan of others, which the planner might not make again for other threads.
 */
sb_collection *course_tables_like(const sb_collection *model);

/* This rank's batch. Its arrays may be overwritten. */
sb_batch_arrays course_batch(int64_t step);

/* Runs all steps, and returns this rank's outputs one below the other. Each is its own gradient. */
sb_matrix course_run(sb_collection *c);

/* Room for those. */
sb_matrix course_outputs(const sb_collection *c);
sb_matrix course_output(sb_matrix outputs, int64_t step);

bool have_same_bits(sb_matrix a, sb_matrix b);

#endif
