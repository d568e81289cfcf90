/* Each metric's name, place and direction, and the labels that it suits. */
#include "job/metrics.h"

#include "job/labels.h"

#define NAME_AND_PLACE(member) .name = #member, .offset = offsetof(sb_metrics, member)

enum {
    OF_CHANCES = 1 << SB_LABEL_YES_OR_NO | 1 << SB_LABEL_PROBABILITY,
    OF_NUMBERS = 1 << SB_LABEL_PROBABILITY | 1 << SB_LABEL_AMOUNT,
    OF_ALL = OF_CHANCES | OF_NUMBERS
};

const metric METRICS[] = {
    [BEST_BY_AUC] = {NAME_AND_PLACE(auc), HIGHER_IS_BETTER, .kinds = OF_CHANCES},
    [BEST_BY_LOGLOSS] = {NAME_AND_PLACE(logloss), LOWER_IS_BETTER, .kinds = OF_CHANCES},
    [BEST_BY_GROUP_AUC] = {NAME_AND_PLACE(group_auc), HIGHER_IS_BETTER, OF_CHANCES,
                           .is_within_groups = true},
    [BEST_BY_NDCG] = {NAME_AND_PLACE(ndcg), HIGHER_IS_BETTER, OF_ALL, .is_within_groups = true},
    [BEST_BY_RECALL] = {NAME_AND_PLACE(recall), HIGHER_IS_BETTER, OF_ALL, .is_within_groups = true},
    [BEST_BY_RMSE] = {NAME_AND_PLACE(rmse), LOWER_IS_BETTER, .kinds = OF_NUMBERS},
    [BEST_BY_MAE] = {NAME_AND_PLACE(mae), LOWER_IS_BETTER, .kinds = OF_NUMBERS},
    {NAME_AND_PLACE(normalized_entropy), LOWER_IS_BETTER, .kinds = OF_CHANCES},
    {NAME_AND_PLACE(calibration), NEITHER_IS_BETTER, .kinds = OF_ALL},
    {NAME_AND_PLACE(error_rate), LOWER_IS_BETTER, .kinds = OF_CHANCES},
    {.name = NULL},
};

best_metric best_by_default(const data_config *data)
{
    return loss_is_of_amount(data_label(data, 0).loss) ? BEST_BY_RMSE : BEST_BY_AUC;
}

sb_status metrics_check_choice(const sb_job *job)
{
    label_config first = data_label(&job->data, 0);
    const metric *by = &METRICS[job->train.best_by];
    bool is_amount = loss_is_of_amount(first.loss);
    if (is_amount && job->train.target_auc > 0) {
        return REFUSE("target_auc: the first label, \"%s\", is an amount, which has no AUC; use "
                      "patience, or put a yes-or-no label first",
                      first.name);
    }
    if (is_amount && !metric_suits(by, SB_LABEL_AMOUNT)) {
        return REFUSE("best_by: the first label, \"%s\", is an amount, which has no %s; use rmse "
                      "or mae, or put a yes-or-no label first",
                      first.name, by->name);
    }
    return SB_OK;
}
