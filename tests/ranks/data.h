/* Loads a job's data, and shows what was read as text that a test can spell out. */
#ifndef SB_TESTS_DATA_H
#define SB_TESTS_DATA_H

#include "data/load/corpus.h"
#include "ranks/world.h"

/* Collective. Every rank has its own copy of the test's files, and all use rank 0's cache. */
const char *shared_cache(void);

/* How many files rank 0 has been told were parsed. */
extern int64_t parsed_files;

/* Collective. Even the smallest file is cut into a segment for each rank. */
sb_status load_corpus_of(const char *job_path, corpus *c);

/* The same for a run that starts from a stored model. */
sb_status load_corpus_after(const predecessor *before, const char *job_path, corpus *c);

/* The job is written beside the test's other files. */
sb_status load_corpus(const char *job_text, corpus *c);

/* Rank 0 has a warning that holds this. */
void assert_warns(const corpus *c, const char *fragment);

const samples *batch_of_all(const corpus *c, const dataset *d);

/* As in "1 2.5 [1] [2 3]; 0 0 [] [4]; ": each row's label, its dense values with their transform
 * undone, and its bags. */
const char *describe_rows(const corpus *c, const dataset *d);

/* That of a job's training rows. */
const char *rows_of(const char *job_text);

#endif
