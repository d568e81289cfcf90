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

static bool is_listed(name_list names, const char *name)
{
    bool found = false;
    for (int64_t i = 0; i < names.count; i++) {
        found |= strcmp(names.items[i], name) == 0;
    }
    return found;
}

static void unite_keys(name_list keys, name_list features, int64_t *leaders)
{
    int64_t first = INT64_MAX;
    for (int64_t i = 0; i < features.count; i++) {
        if (is_listed(keys, features.items[i])) {
            first = min64(first, leaders[i] < 0 ? i : leaders[i]);
        }
    }
    for (int64_t i = 0; i < features.count; i++) {
        leaders[i] = is_listed(keys, features.items[i]) ? first : leaders[i];
    }
}

/* Blocks that share a key form chains, and each round passes a leader on by one link at least. */
int64_t *leading_keys(const sb_job *job)
{
    name_list features = {0};
    for (const table_config *t = job->tables.items; t < job->tables.items + job->tables.count;
         t++) {
        for (int64_t i = 0; i < t->table.feature_count; i++) {
            MUST(names_add(&test_memory, &features, t->table.features[i]));
        }
    }
    int64_t *leaders = NEW(int64_t, features.count);
    for (int64_t i = 0; i < features.count; i++) {
        leaders[i] = -1;
    }
    block_list blocks = job->model.blocks;
    for (int64_t i = 0; i < blocks.count * blocks.count; i++) {
        unite_keys(blocks.items[i % blocks.count].keys, features, leaders);
    }
    return leaders;
}
