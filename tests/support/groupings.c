/* Draws what a batch's inputs may go with, and then what each does. */
#include "support/groupings.h"

grouping in_runs(int64_t sample_count, int64_t length)
{
    uint32_t *values = NEW(uint32_t, sample_count);
    for (int64_t sample = 0; sample < sample_count; sample++) {
        values[sample] = (uint32_t)(sample / length);
    }
    return (grouping){divide_up(sample_count, length), values};
}

/* Gives each of the owners' values one of `value_count` new ones. */
static grouping drawn_for(dice *d, grouping owners, int64_t sample_count, int64_t value_count)
{
    uint32_t *of_owner = NEW(uint32_t, owners.value_count);
    uint32_t *values = NEW(uint32_t, sample_count);
    for (int64_t owner = 0; owner < owners.value_count; owner++) {
        of_owner[owner] = (uint32_t)roll(d, value_count);
    }
    for (int64_t sample = 0; sample < sample_count; sample++) {
        values[sample] = of_owner[index_at(owners.value_of_sample, sample)];
    }
    return (grouping){value_count, values};
}

typedef enum kind { USER, USER_TRAIT, ITEM, FEW_VALUES, ONE_VALUE, MANY_VALUES, OWN_VALUE } kind;

/* The kinds that one batch mixes. */
static const kind MIXES[][4] = {
    {USER, USER, USER, OWN_VALUE},
    {USER, USER_TRAIT, USER_TRAIT, ONE_VALUE},
    {USER, USER_TRAIT, ITEM, OWN_VALUE},
    {USER, USER, ITEM, ITEM},
    {USER, USER_TRAIT, USER_TRAIT, MANY_VALUES},
    {FEW_VALUES, FEW_VALUES, FEW_VALUES, FEW_VALUES},
    {ONE_VALUE, ONE_VALUE, ONE_VALUE, ONE_VALUE},
    {ONE_VALUE, FEW_VALUES, MANY_VALUES, OWN_VALUE},
};

static grouping of_kind(dice *d, kind wanted, grouping users, grouping items, int64_t count)
{
    switch (wanted) {
    case USER:
        return users;
    case USER_TRAIT:
        return drawn_for(d, users, count, 2 + roll(d, 3));
    case ITEM:
        return items;
    case FEW_VALUES:
        return drawn_for(d, ungrouped(count), count, 3 + roll(d, 6));
    case ONE_VALUE:
        return drawn_for(d, ungrouped(count), count, 1);
    case MANY_VALUES:
        return drawn_for(d, ungrouped(count), count, count + 2);
    default:
        return ungrouped(count);
    }
}

grouping *random_groupings(dice *d, int64_t sample_count, int64_t input_count)
{
    grouping *all = NEW(grouping, input_count);
    grouping users = in_runs(sample_count, 2 + roll(d, 6));
    if (roll(d, 2)) {
        users = drawn_for(d, ungrouped(sample_count), sample_count, users.value_count + 1);
    }
    grouping items = drawn_for(d, ungrouped(sample_count), sample_count, 2 + roll(d, 5));
    const kind *mix = MIXES[roll(d, COUNT_OF(MIXES))];
    for (int64_t i = 0; i < input_count; i++) {
        all[i] = of_kind(d, mix[roll(d, COUNT_OF(MIXES[0]))], users, items, sample_count);
    }
    return all;
}
