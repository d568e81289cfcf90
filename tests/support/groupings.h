/* Seeded ways in which the samples of a batch share their inputs. */
#ifndef SB_TESTS_GROUPINGS_H
#define SB_TESTS_GROUPINGS_H

#include "job/job.h"
#include "support/harness.h"

/* Which of an input's values each sample has. Some values may be unused. */
typedef struct grouping {
    int64_t value_count;
    const uint32_t *value_of_sample; /* NULL if each has its own */
} grouping;

static inline grouping ungrouped(int64_t sample_count)
{
    return (grouping){.value_count = sample_count};
}

/* Runs of `length` neighbours. */
grouping in_runs(int64_t sample_count, int64_t length);

/* One for each input of a batch. The samples belong to users, who may be scattered. An input goes
 * with the user, with a set of users, with an item or with nothing. */
grouping *random_groupings(dice *d, int64_t sample_count, int64_t input_count);

/* For each of the tables' features: -1 if it is no key of attention, and otherwise the first of the
 * features that must have as many ids as it has in each sample. */
int64_t *leading_keys(const sb_job *job);

#endif
