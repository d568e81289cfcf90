/* Each metric's name, place and direction. */
#include "job/metrics.h"

#include "job/job.h"

#define NAME_AND_PLACE(member) .name = #member, .offset = offsetof(sb_metrics, member)

const metric METRICS[] = {
    [BEST_BY_AUC] = {NAME_AND_PLACE(auc), HIGHER_IS_BETTER},
    [BEST_BY_LOGLOSS] = {NAME_AND_PLACE(logloss), LOWER_IS_BETTER},
    [BEST_BY_GROUP_AUC] = {NAME_AND_PLACE(group_auc), HIGHER_IS_BETTER, .is_within_groups = true},
    [BEST_BY_NDCG] = {NAME_AND_PLACE(ndcg), HIGHER_IS_BETTER, .is_within_groups = true},
    [BEST_BY_RECALL] = {NAME_AND_PLACE(recall), HIGHER_IS_BETTER, .is_within_groups = true},
    {NAME_AND_PLACE(normalized_entropy), LOWER_IS_BETTER},
    {NAME_AND_PLACE(calibration), NEITHER_IS_BETTER},
    {NAME_AND_PLACE(error_rate), LOWER_IS_BETTER},
    {.name = NULL},
};
