/* AUC, NDCG and recall within groups of samples, such as each user's, and their means. */
#ifndef SB_EVAL_GROUPS_H
#define SB_EVAL_GROUPS_H

#include <shardbag/metrics.h>

#include "comm/context.h"
#include "eval/auc.h"

enum { DEFAULT_TOP = 10 };

/* This rank's samples. */
typedef struct grouped_scores {
    const scored *scores;
    const uint64_t *groups; /* each sample's code, or NO_KEY if it is in none */
    int64_t count;
} grouped_scores;

/* Collective. Sets the evaluation's counts of groups, and one label's metrics within them at the
 * evaluation's `top`. The label's kind is set. Samples of weight 0 are left out, and those without
 * the label count only toward the number of groups. */
sb_status groups_compute(sb_context *context, grouped_scores own, int64_t label, sb_evaluation *e);

#endif
