/* The corpus on which a stored model is evaluated. It has only eval rows, and the model's codebook.
 */
#ifndef SB_RUN_EVALUATE_EVAL_CORPUS_H
#define SB_RUN_EVALUATE_EVAL_CORPUS_H

#include "data/load/corpus.h"
#include "run/stored_model.h"

/* Local. Gives it its job and its decoder, and reads the joined files. It lasts as long as the
 * model. */
sb_status eval_corpus_start(const stored_model *m, int rank_count, name_list files, corpus *c);

/* Collective. Parses the files, and refuses those that train would refuse as eval files. Rows that
 * the model has trained on only give a warning. */
sb_status eval_corpus_read(const stored_model *m, const cache_request *request, name_list files,
                           corpus *c);

#endif
