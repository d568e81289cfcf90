/* The search for groups of samples, against a comparison of all pairs. */
#include "nn/domains.h"

#include <math.h>

#include "support/groupings.h"

enum { MOST_GROUPS = 5000 };

static domain_finder new_finder(int64_t sample_count, bool searches)
{
    bump *memory = NEW(bump, 1);
    MUST(arena_defer(&test_memory, bump_release, memory));
    return domain_finder_of(memory, sample_count, searches ? MOST_GROUPS : 0);
}

static const domain *of_bags(domain_finder *f, const uint32_t *bag_of_sample)
{
    const domain *found = NULL;
    MUST(domain_of_bags(f, bag_of_sample, &found));
    return found;
}

static const domain *of_both(domain_finder *f, const domain *a, const domain *b, int64_t most)
{
    const domain *found = NULL;
    MUST(domain_of_both(f, a, b, most, &found));
    return found;
}

static const domain *of_numbers(domain_finder *f, sb_matrix numbers)
{
    const domain *found = NULL;
    MUST(domain_of_numbers(f, numbers, &found));
    return found;
}

/* The groups of samples that are together in both lists, numbered as they first appear. */
static domain expected_domain(int64_t sample_count, const uint32_t *a, const uint32_t *b)
{
    uint32_t *rows = NEW(uint32_t, sample_count);
    uint32_t *firsts = NEW(uint32_t, sample_count);
    uint32_t count = 0;
    for (uint32_t sample = 0; sample < sample_count; sample++) {
        uint32_t first = 0;
        while (a[first] != a[sample] || b[first] != b[sample]) {
            first++;
        }
        if (first == sample) {
            firsts[count] = sample;
        }
        rows[sample] = first == sample ? count++ : rows[first];
    }
    return (domain){count, rows, .first_sample = firsts};
}

static bool is_as_expected(const domain_finder *f, const domain *found, domain expected,
                           int64_t most)
{
    if (expected.row_count == 0 || expected.row_count > min64(most, f->most_groups)) {
        return found == &f->samples;
    }
    return is_grouped(found) && found->row_count == expected.row_count &&
           memcmp(found->row_of_sample, expected.row_of_sample,
                  (size_t)f->samples.row_count * sizeof(uint32_t)) == 0 &&
           memcmp(found->first_sample, expected.first_sample,
                  (size_t)expected.row_count * sizeof(uint32_t)) == 0;
}

/* With numbers from all over the 32 bits. */
static const uint32_t *bags_of(grouping g, int64_t sample_count)
{
    uint32_t *bags = NEW(uint32_t, sample_count);
    for (int64_t sample = 0; sample < sample_count; sample++) {
        bags[sample] = ~((uint32_t)index_at(g.value_of_sample, sample) * 0x01000001U);
    }
    return bags;
}

/* The gap between the rows differs for every sample. */
static sb_matrix side_by_side(const uint32_t *a, const uint32_t *b, int64_t sample_count)
{
    sb_matrix numbers = {NEW(float, 3 * sample_count), sample_count, 2, 3};
    for (int64_t sample = 0; sample < sample_count; sample++) {
        float row[] = {(float)(a[sample] & 0xffff), (float)(b[sample] & 0xffff), (float)sample};
        memcpy(matrix_row(numbers, sample), row, sizeof row);
    }
    return numbers;
}

static void groups_are_the_samples_with_equal_keys_unless_they_are_too_many(void)
{
    int crossings = 0;
    for (uint64_t seed = 0; seed < 400; seed++) {
        dice d = {.seed = seed};
        int64_t count = seed < 40 ? (int64_t)seed / 8 : roll(&d, 200);
        domain_finder f = new_finder(count, true);
        const grouping *drawn = random_groupings(&d, count, 2);
        const uint32_t *a = bags_of(drawn[0], count);
        const uint32_t *b = bags_of(drawn[1], count);
        const domain *of_a = of_bags(&f, a);
        const domain *of_b = of_bags(&f, b);
        domain both = expected_domain(count, a, b);
        for (int64_t most = both.row_count - 1; most <= both.row_count + 1; most++) {
            CU_ASSERT(is_as_expected(&f, of_both(&f, of_a, of_b, most), both, most));
        }
        CU_ASSERT(is_as_expected(&f, of_numbers(&f, side_by_side(a, b, count)), both, count));
        CU_ASSERT(is_as_expected(&f, of_a, expected_domain(count, a, a), count));
        CU_ASSERT(is_as_expected(&f, of_b, expected_domain(count, b, b), count));
        crossings += both.row_count <= f.most_groups &&
                     both.row_count > max64(of_a->row_count, of_b->row_count);
        arena_release(&test_memory);
    }
    CU_ASSERT(crossings > 20);
}

static bool finds_groups(int64_t sample_count, uint32_t group_count, bool searches)
{
    domain_finder f = new_finder(sample_count, searches);
    uint32_t *bags = NEW(uint32_t, sample_count);
    for (uint32_t sample = 0; sample < sample_count; sample++) {
        bags[sample] = sample % group_count;
    }
    return is_grouped(of_bags(&f, bags));
}

static void groups_must_save_a_third_of_the_rows_and_at_least_two(void)
{
    CU_ASSERT(finds_groups(30, 20, true));
    CU_ASSERT_FALSE(finds_groups(30, 21, true));
    CU_ASSERT(finds_groups(3, 1, true));
    CU_ASSERT_FALSE(finds_groups(3, 2, true));
    CU_ASSERT_FALSE(finds_groups(2, 1, true));
    CU_ASSERT_FALSE(finds_groups(30, 1, false));
}

static void the_groups_of_a_large_batch_are_bounded(void)
{
    CU_ASSERT(finds_groups(100000, MOST_GROUPS, true));
    CU_ASSERT_FALSE(finds_groups(100000, MOST_GROUPS + 1, true));
}

static void a_few_exceptions_do_not_hide_that_users_keep_to_their_countries(void)
{
    enum { SAMPLES = 200 };
    domain_finder f = new_finder(SAMPLES, true);
    uint32_t countries[SAMPLES];
    uint32_t items[SAMPLES];
    for (uint32_t sample = 0; sample < SAMPLES; sample++) {
        countries[sample] = (sample / 4 + (sample % 20 == 19)) % 3;
        items[sample] = sample % 5;
    }
    const domain *users = of_bags(&f, in_runs(SAMPLES, 4).value_of_sample);
    CU_ASSERT(domain_mostly_refines(&f, users, of_bags(&f, countries)));
    CU_ASSERT_FALSE(domain_mostly_refines(&f, users, of_bags(&f, items)));
}

/* Values of one domain are read with no index, and joined once. */
static void equal_groups_are_one_domain_whatever_they_came_from(void)
{
    domain_finder f = new_finder(6, true);
    const domain *users = of_bags(&f, (uint32_t[]){5, 5, 2, 2, 9, 9});
    const domain *countries = of_bags(&f, (uint32_t[]){1, 1, 0, 0, 1, 1});
    const domain *ages = of_numbers(&f, matrix_of((float[]){20, 20, 20, 20, 31, 31}, 6, 1));
    CU_ASSERT(users != countries && countries != ages && ages != users);
    CU_ASSERT_PTR_EQUAL(of_bags(&f, (uint32_t[]){0, 0, 1, 1, 2, 2}), users);
    CU_ASSERT_PTR_EQUAL(of_both(&f, countries, users, 6), users);
    CU_ASSERT_PTR_EQUAL(of_both(&f, countries, ages, 6), users);
}

static void numbers_are_compared_by_their_bits(void)
{
    domain_finder f = new_finder(6, true);
    const uint32_t rows[] = {0, 1, 2, 0, 1, 2};
    sb_matrix numbers = matrix_of((float[]){0, -0.0F, NAN, 0, -0.0F, NAN}, 6, 1);
    CU_ASSERT(is_as_expected(&f, of_numbers(&f, numbers), expected_domain(6, rows, rows), 6));
}

const CU_TestInfo DOMAIN_TESTS[] = {
    TEST(groups_are_the_samples_with_equal_keys_unless_they_are_too_many),
    TEST(groups_must_save_a_third_of_the_rows_and_at_least_two),
    TEST(the_groups_of_a_large_batch_are_bounded),
    TEST(a_few_exceptions_do_not_hide_that_users_keep_to_their_countries),
    TEST(equal_groups_are_one_domain_whatever_they_came_from),
    TEST(numbers_are_compared_by_their_bits),
    CU_TEST_INFO_NULL,
};
