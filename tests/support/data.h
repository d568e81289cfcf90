/* Loads a job's data, and shows what was read as text that a test can spell out. */
#ifndef SB_TESTS_DATA_H
#define SB_TESTS_DATA_H

#include "data/corpus.h"

/* The job is written beside the test's other files. */
sb_status load_corpus(const char *job_text, corpus *c);

/* As in "1 2.5 [1] [2 3]; 0 0 [] [4]; ": each row's label, its dense values with their transform
 * undone, and its bags. */
const char *describe_rows(const corpus *c, const dataset *d);

#endif
