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

/* All values that such a rule does not list are of the other side. */
static inline bool label_rule_lists_one_side(const label_rule *rule)
{
    return (rule->positive.count > 0) != (rule->negative.count > 0);
}

/* The words that need no rule, besides the numbers 1, 0 and -1. They match in any letter case. */
bool label_is_usual_word(span word, bool *is_positive);

/* Whether the rule only repeats what labels mean without one. */
bool label_rule_is_usual(const label_rule *rule);

/* A job that names none has one all the same, as a recording does. */
static inline int64_t data_label_count(const data_config *data)
{
    return max64(data->labels.count, 1);
}

/* With the rule that holds for it. The column and the name are NULL if the job has none. */
label_config data_label(const data_config *data, int64_t number);

/* Refuses rules that contradict themselves. */
sb_status labels_check(const data_config *data);

#endif
