/* The labels of a job. */
#ifndef SB_JOB_LABELS_H
#define SB_JOB_LABELS_H

#include <float.h>

#include "base/numbers.h"
#include "job/job.h"

extern const field_type LABELS;
extern const field LABEL_FIELDS[];

// clang-format off
#define LABEL_RULE_FIELDS(at) \
    {"positive", &NAMES, .offset = (at) + offsetof(label_rule, positive)}, \
    {"negative", &NAMES, .offset = (at) + offsetof(label_rule, negative)}, \
    {"threshold", &REAL, (at) + offsetof(label_rule, threshold), .least = -FLT_MAX, .most = FLT_MAX}, \
    {"drop_labels", &NAMES, .offset = (at) + offsetof(label_rule, dropped)}
// clang-format on

/* A label that states nothing but its column. */
static inline label_config plain_label(const char *column)
{
    return (label_config){.column = column, .name = column, .weight = 1, .rule.threshold = NAN};
}

static inline bool loss_is_of_amount(loss_kind loss)
{
    return loss != LOSS_LOGISTIC;
}

/* The greatest size of an amount. It leaves a prediction room to overshoot within a float. */
#define MOST_AMOUNT 1e30

/* Under such a rule, every value that is not listed has the opposite label. */
static inline bool label_rule_lists_one_side(const label_rule *rule)
{
    return (rule->positive.count > 0) != (rule->negative.count > 0);
}

/* Whether a value is a label with no rule: the numbers 1, 0 and -1, and in any letter case the
 * words true, false, yes and no, and their initials. */
bool label_is_usual_number(double number, bool *is_positive);
bool label_is_usual_word(span word, bool *is_positive);

/* Whether the rule only repeats what labels mean without one. */
bool label_rule_is_usual(const label_rule *rule);

/* A job that names no label, such as a recording's, still has one. */
static inline int64_t data_label_count(const data_config *data)
{
    return max64(data->labels.count, 1);
}

/* A label with what it inherits from the data section; an amount inherits nothing. Its column and
 * name are NULL if the job names no label. */
label_config data_label(const data_config *data, int64_t number);

/* The number of the label that this one is given, or -1. */
int64_t data_label_condition(const data_config *data, int64_t number);

typedef struct label_order {
    int64_t conditions[SB_MAX_LABELS]; /* data_label_condition of each label */
    int64_t numbers[SB_MAX_LABELS];    /* all labels, each after the one that it is given */
} label_order;

label_order data_label_order(const data_config *data);

/* Refuses rules that contradict themselves. */
sb_status labels_check(const data_config *data);

#endif
