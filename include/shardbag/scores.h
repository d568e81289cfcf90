/* Predictions in memory, from sb_predict or sb_scorer_score_data. They belong to no context and
 * never change. All functions here are local, and what they return lasts as long as the scores. */
#ifndef SHARDBAG_SCORES_H
#define SHARDBAG_SCORES_H

#include <shardbag/types.h>

typedef struct sb_scores sb_scores;

/* [rows, labels], in the data's order, with no gaps between the rows. The column of an amount holds
 * amounts in place of probabilities. */
SB_API const sb_matrix *sb_scores_probabilities(const sb_scores *scores);

/* The name of a label, from 0. NULL past the last. */
SB_API const char *sb_scores_label(const sb_scores *scores, int64_t index);

/* As sb_scorer_is_amount. */
SB_API bool sb_scores_is_amount(const sb_scores *scores, int64_t index);

/* Accepts NULL. */
SB_API void sb_scores_destroy(sb_scores *scores);

#endif
