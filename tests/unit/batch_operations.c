/* Operations on seeded batches of every form, held against the samples that they must keep. */
#include "support/batches.h"
#include "support/random_batch.h"

enum { CASES = 150, KEY_COUNT = 4 };
static const char *const KEYS[KEY_COUNT] = {"a", "b", "c", "unread"};
static const sb_table TABLE = {sizeof TABLE, "t", 40, 1, KEYS, .feature_count = 3};

typedef struct drawn {
    dice dice;
    int64_t sample_count;
    sb_batch_arrays arrays; /* with lengths */
    sb_batch *batch;        /* the same in any form */
} drawn;

static drawn draw(uint64_t seed)
{
    drawn d = {.dice.seed = seed};
    d.sample_count = roll(&d.dice, 20);
    d.arrays = random_batch(&d.dice, &TABLE, 1, d.sample_count);
    d.batch = batch_of(in_any_form(&d.dice, d.arrays));
    return d;
}

/* Whether, under all its keys, `result` has the source's samples `from`, starting at `to`. */
static bool holds_samples(const sb_batch *result, int64_t to, const drawn *source, range from)
{
    sb_batch_arrays arrays = arrays_of(result);
    bool agree = to + range_size(from) <= stride_of(result);
    for (int64_t k = 0; k < arrays.key_count; k++) {
        for (int64_t i = 0; agree && i < range_size(from); i++) {
            agree = samples_agree(&arrays, to + i, &source->arrays, from.begin + i, arrays.keys[k]);
        }
    }
    return agree;
}

static bool has_same_samples(const sb_batch *result, const drawn *source)
{
    return stride_of(result) == source->sample_count &&
           holds_samples(result, 0, source, (range){0, source->sample_count});
}

static void permute_keeps_the_inverse_indices_with_repeats_and_in_order(void)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        drawn d = draw(seed);
        const char *chosen[2 * KEY_COUNT];
        int64_t count = seed % 4 ? roll(&d.dice, COUNT_OF(chosen) + 1) : KEY_COUNT;
        for (int64_t i = 0; i < count; i++) {
            chosen[i] = d.arrays.keys[seed % 4 ? roll(&d.dice, KEY_COUNT) : i];
        }
        sb_batch *permuted = NULL;
        sb_batch_arrays arrays =
            arrays_of(KEEP(sb_batch_permute(d.batch, chosen, count, &permuted), permuted));
        CU_ASSERT_EQUAL_FATAL(arrays.key_count, count);
        for (int64_t i = 0; i < count; i++) {
            CU_ASSERT_STRING_EQUAL(arrays.keys[i], chosen[i]);
        }
        CU_ASSERT_EQUAL(arrays.inverse_key_count > 0, count > 0 && d.arrays.inverse_key_count > 0);
        CU_ASSERT(count == 0 || arrays.values.type == d.arrays.values.type);
        CU_ASSERT(has_same_samples(permuted, &d));
    }
}

static void split_and_join_by_keys_keep_the_inverse_indices_and_undo_each_other(void)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        drawn d = draw(seed);
        int64_t counts[3] = {roll(&d.dice, KEY_COUNT + 1)};
        counts[1] = roll(&d.dice, KEY_COUNT - counts[0] + 1);
        counts[2] = KEY_COUNT - counts[0] - counts[1];
        sb_batch *parts[3];
        sb_batch *joined = NULL;
        MUST(sb_batch_split(d.batch, counts, 3, parts));
        for (int i = 0; i < 3; i++) {
            CU_ASSERT_EQUAL(arrays_of(kept_batch(parts[i])).key_count, counts[i]);
            CU_ASSERT(has_same_samples(parts[i], &d));
        }
        sb_batch_arrays arrays = arrays_of(KEEP(sb_batch_join_keys(parts, 3, &joined), joined));
        CU_ASSERT(has_same_samples(joined, &d));
        CU_ASSERT_EQUAL(arrays.weight_count, d.arrays.weight_count);
        CU_ASSERT(ints_agree(arrays.values, d.arrays.values));
        CU_ASSERT(ints_agree(arrays.lengths, d.arrays.lengths));
        CU_ASSERT(ints_agree(arrays.stride_per_key_per_rank, d.arrays.stride_per_key_per_rank));
    }
}

static void a_join_by_keys_gives_plain_keys_the_identity_and_weights_of_one(void)
{
    example *e = new_example();
    e->arrays.weights = e->weights;
    e->arrays.weight_count = 7;
    sb_batch_arrays plain = one_id_bags(KEYS + 2, 1, (int64_t[]){9, 8, 7, 6}, 4);
    sb_batch *parts[] = {batch_of(plain), batch_of(e->arrays)};
    sb_batch *joined = NULL;
    sb_batch_arrays arrays = arrays_of(KEEP(sb_batch_join_keys(parts, 2, &joined), joined));
    CU_ASSERT(
        ints_agree(arrays.stride_per_key_per_rank, (sb_ints){(int32_t[]){4, 3, 4}, 3, SB_INT32}));
    for (int64_t sample = 0; sample < 4; sample++) {
        CU_ASSERT(samples_agree(&arrays, sample, &plain, sample, "c"));
        CU_ASSERT(samples_agree(&arrays, sample, &e->arrays, sample, "a"));
    }
}

static bool uses_every_bag(const sb_batch *batch, const char *name)
{
    sb_key key = {.struct_size = sizeof key};
    MUST(sb_batch_key(batch, name, &key));
    int64_t next = arrays_of(batch).inverse_key_count ? 0 : key.stride;
    for (int64_t sample = 0; sample < key.inverse_indices.count; sample++) {
        next += ints_at(key.inverse_indices, sample) == next;
    }
    return next == key.stride;
}

static void slice_keeps_the_inverse_indices_and_only_the_bags_in_use(void)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        drawn d = draw(seed);
        range chosen = {roll(&d.dice, d.sample_count + 1), d.sample_count};
        chosen.end -= roll(&d.dice, range_size(chosen) + 1);
        sb_batch *slice = NULL;
        KEEP(sb_batch_slice(d.batch, chosen.begin, chosen.end, &slice), slice);
        CU_ASSERT_EQUAL(stride_of(slice), range_size(chosen));
        CU_ASSERT_EQUAL(arrays_of(slice).inverse_key_count, d.arrays.inverse_key_count);
        CU_ASSERT(holds_samples(slice, 0, &d, chosen));
        CU_ASSERT(uses_every_bag(slice, "a"));
    }
}

static void a_join_by_samples_keeps_the_inverse_indices_of_parts_in_any_form(void)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        drawn first = draw(seed);
        drawn second = draw(seed + CASES);
        sb_batch *joined = NULL;
        KEEP(sb_batch_join_samples((sb_batch *[]){first.batch, second.batch}, 2, &joined), joined);
        CU_ASSERT_EQUAL(stride_of(joined), first.sample_count + second.sample_count);
        CU_ASSERT_EQUAL(arrays_of(joined).lengths.count,
                        first.arrays.lengths.count + second.arrays.lengths.count);
        CU_ASSERT(holds_samples(joined, 0, &first, (range){0, first.sample_count}));
        CU_ASSERT(
            holds_samples(joined, first.sample_count, &second, (range){0, second.sample_count}));
    }
}

static int64_t count_distinct_bags(const drawn *d, const char *key)
{
    int64_t count = 0;
    for (int64_t sample = 0; sample < d->sample_count; sample++) {
        int64_t first = 0;
        while (!samples_agree(&d->arrays, first, &d->arrays, sample, key)) {
            first++;
        }
        count += first == sample;
    }
    return count;
}

static void deduplicate_leaves_each_bag_once_and_expand_undoes_it(void)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        drawn d = draw(seed);
        sb_batch *small = NULL;
        sb_batch *plain = NULL;
        CU_ASSERT(has_same_samples(KEEP(sb_batch_deduplicate(d.batch, &small), small), &d));
        for (int64_t k = 0; k < KEY_COUNT; k++) {
            CU_ASSERT_EQUAL(ints_at(arrays_of(small).stride_per_key_per_rank, k),
                            count_distinct_bags(&d, d.arrays.keys[k]));
        }
        sb_batch_arrays arrays = arrays_of(KEEP(sb_batch_expand(small, &plain), plain));
        CU_ASSERT(has_same_samples(plain, &d));
        CU_ASSERT(arrays.inverse_key_count == 0 && arrays.stride_per_key_per_rank.count == 0);
    }
}

static void copies_of_a_key_stay_alike_through_every_operation(void)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        drawn d = draw(seed);
        sb_batch *b = NULL;
        KEEP(sb_batch_permute(d.batch, (const char *[]){"a", "b", "a"}, 3, &b), b);
        KEEP(sb_batch_deduplicate(b, &b), b);
        KEEP(sb_batch_join_samples((sb_batch *[]){b, b}, 2, &b), b);
        KEEP(sb_batch_slice(b, d.sample_count, 2 * d.sample_count, &b), b);
        KEEP(sb_batch_join_keys((sb_batch *[]){b, b}, 2, &b), b);
        KEEP(sb_batch_expand(b, &b), b);
        CU_ASSERT(arrays_of(b).key_count == 6 && has_same_samples(b, &d));
    }
}

static void a_batch_with_no_keys_keeps_its_samples_through_every_operation(void)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        drawn d = draw(seed);
        sb_batch *b = NULL;
        KEEP(sb_batch_permute(d.batch, NULL, 0, &b), b);
        KEEP(sb_batch_deduplicate(b, &b), b);
        KEEP(sb_batch_join_samples((sb_batch *[]){b, b}, 2, &b), b);
        CU_ASSERT_EQUAL(stride_of(b), 2 * d.sample_count);
        KEEP(sb_batch_slice(b, d.sample_count, 2 * d.sample_count, &b), b);
        KEEP(sb_batch_join_keys((sb_batch *[]){b, b}, 2, &b), b);
        KEEP(sb_batch_expand(b, &b), b);
        MUST(sb_batch_split(b, NULL, 0, NULL));
        MUST(sb_batch_write(b, test_path("no-keys"), NULL));
        KEEP(sb_batch_read(test_path("no-keys"), &b), b);
        CU_ASSERT(arrays_of(b).key_count == 0 && stride_of(b) == d.sample_count);
    }
}

static void both_joins_pass_over_a_part_with_no_keys_and_no_samples(void)
{
    sb_batch *nothing = batch_of((sb_batch_arrays){.struct_size = sizeof(sb_batch_arrays)});
    for (uint64_t seed = 0; seed < CASES; seed++) {
        drawn d = draw(seed);
        sb_batch *parts[] = {nothing, nothing, nothing};
        sb_batch *b = NULL;
        parts[roll(&d.dice, 3)] = d.batch;
        KEEP(sb_batch_join_keys(parts, 3, &b), b);
        CU_ASSERT(arrays_of(b).key_count == KEY_COUNT && has_same_samples(b, &d));
        KEEP(sb_batch_join_samples(parts, 3, &b), b);
        CU_ASSERT(arrays_of(b).key_count == KEY_COUNT && has_same_samples(b, &d));
    }
}

static void an_operation_that_cannot_be_done_is_refused_and_makes_nothing(void)
{
    example *e = new_example();
    sb_batch *good = batch_of(e->arrays);
    sb_batch *other = batch_of(one_id_bags(KEYS + 1, 2, e->values, 4));
    sb_batch *shorter = batch_of(one_id_bags(KEYS + 2, 1, e->values, 3));
    sb_batch *out[2] = {good, good};
    ASSERT_REFUSED(sb_batch_split(good, (int64_t[]){1, 2}, 2, out), "add up to the batch's 2 keys");
    CU_ASSERT(!out[0] && !out[1]);
    ASSERT_REFUSED(sb_batch_permute(good, KEYS, 3, out), "key \"c\": is not in the batch");
    ASSERT_REFUSED(sb_batch_slice(good, 2, 5, out), "not among the batch's 4");
    ASSERT_REFUSED(sb_batch_join_keys((sb_batch *[]){good, shorter}, 2, out), "part 1 has 3");
    ASSERT_REFUSED(sb_batch_join_keys((sb_batch *[]){good, other}, 2, out),
                   "\"b\": is in two parts");
    ASSERT_REFUSED(sb_batch_join_samples((sb_batch *[]){good, other}, 2, out),
                   "\"c\": is in part 1");
    ASSERT_REFUSED(sb_batch_split(good, (int64_t[]){-1, 3}, 2, out), "counts of 0 or more");
    sb_batch *keyless = batch_of((sb_batch_arrays){sizeof e->arrays, .stride = INT32_MAX});
    ASSERT_REFUSED(sb_batch_join_keys((sb_batch *[]){good, keyless}, 2, out), "the same samples");
    ASSERT_REFUSED(sb_batch_join_samples((sb_batch *[]){good, keyless}, 2, out),
                   "is not in the batch");
    ASSERT_REFUSED(sb_batch_join_samples((sb_batch *[]){keyless, keyless}, 2, out),
                   "more than 2147483647 samples");
    e->inverse_keys[1] = "c";
    ASSERT_REFUSED(sb_batch_expand(good, out), "key \"a\": has no inverse indices");
    ASSERT_REFUSED(sb_batch_deduplicate(good, out), "key \"a\": has no inverse indices");
    CU_ASSERT_PTR_NULL(out[0]);
}

static void an_expansion_past_the_limit_is_refused_before_it_is_allocated(void)
{
    enum { SIDE = 50000 };
    sb_batch_arrays arrays = {.struct_size = sizeof arrays,
                              .keys = KEYS,
                              .key_count = 1,
                              .lengths = {(int32_t[]){SIDE}, 1, SB_INT32},
                              .values = {NEW(int64_t, SIDE), SIDE, SB_INT64},
                              .inverse_keys = KEYS,
                              .inverse_key_count = 1,
                              .inverse_indices = {NEW(int64_t, SIDE), SIDE, SB_INT64}};
    sb_batch *plain = NULL;
    ASSERT_REFUSED(sb_batch_expand(batch_of(arrays), &plain), "more than 2147483647 ids");
}

const CU_TestInfo BATCH_OPERATION_TESTS[] = {
    TEST(permute_keeps_the_inverse_indices_with_repeats_and_in_order),
    TEST(split_and_join_by_keys_keep_the_inverse_indices_and_undo_each_other),
    TEST(a_join_by_keys_gives_plain_keys_the_identity_and_weights_of_one),
    TEST(slice_keeps_the_inverse_indices_and_only_the_bags_in_use),
    TEST(a_join_by_samples_keeps_the_inverse_indices_of_parts_in_any_form),
    TEST(deduplicate_leaves_each_bag_once_and_expand_undoes_it),
    TEST(copies_of_a_key_stay_alike_through_every_operation),
    TEST(a_batch_with_no_keys_keeps_its_samples_through_every_operation),
    TEST(both_joins_pass_over_a_part_with_no_keys_and_no_samples),
    TEST(an_operation_that_cannot_be_done_is_refused_and_makes_nothing),
    TEST(an_expansion_past_the_limit_is_refused_before_it_is_allocated),
    CU_TEST_INFO_NULL,
};
