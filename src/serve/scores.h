/* Scores in memory, while they are being made. */
#ifndef SB_SERVE_SCORES_H
#define SB_SERVE_SCORES_H

#include <shardbag/scores.h>

#include "data/encode/record_schema.h"

struct sb_scores {
    arena memory;
    sb_matrix predictions;
    name_list labels;
    bool is_amount[SB_MAX_LABELS];
};

/* Makes scores of the schema's labels, with no rows. The caller destroys them, even on failure. */
sb_status scores_create(const record_schema *r, sb_scores **scores);

/* Adds rows, which the caller fills before it adds more. */
sb_status scores_add_rows(sb_scores *scores, int64_t count, sb_matrix *added);

/* Fills the first rows of `predictions`, each label in its own unit. */
void predictions_of_logits(const model_config *config, sb_matrix logits, sb_matrix predictions);

#endif
