/* Which keys a step deduplicates by itself. */
#include "batch/dedup.h"

#include "base/random.h"
#include "support/batches.h"

enum { SAMPLES = 4096, BAG = 8 };
static const char *const KEY[] = {"t"};

/* Gives a sample's kind of bag, or -1 for an empty one. */
typedef int64_t pattern(int64_t sample);

static int64_t all_different(int64_t sample)
{
    return sample;
}

static int64_t sessions(int64_t sample)
{
    return sample / 16;
}

static int64_t shuffled_sessions(int64_t sample)
{
    return random_permute(1, sample, SAMPLES) / 16;
}

static int64_t far_apart_twins(int64_t sample)
{
    return sample % (SAMPLES / 2);
}

static int64_t one_bag_in_a_twentieth(int64_t sample)
{
    return sample % 20 == 0 ? 0 : sample;
}

static int64_t mostly_empty(int64_t sample)
{
    return sample % 4 == 0 ? sample : -1;
}

typedef struct stepper {
    table_set tables;
    deduplicator dedup;
} stepper;

static stepper *new_stepper(sb_dedup mode)
{
    stepper *s = NEW(stepper, 1);
    sb_table table = {sizeof table, "t", .rows = (int64_t)SAMPLES * BAG, .dim = 32};
    MUST(table_set_init(&test_memory, &table, 1, NULL, &s->tables));
    MUST(dedup_init(&test_memory, &s->tables, mode, LONE_THREAD, &s->dedup));
    return s;
}

static int64_t bags_sent_of(stepper *s, sb_ints lengths, sb_ints values)
{
    sb_batch_arrays arrays = {sizeof arrays, KEY, 1, .lengths = lengths, .values = values};
    batch_view view = {0};
    MUST(batch_inspect(&test_memory, batch_of(arrays), &view));
    MUST(dedup_batch(&test_memory, &s->dedup, &s->tables, &view));
    return s->dedup.features[0].sent.bag_count;
}

static int64_t bags_sent(stepper *s, pattern *kind_of, int64_t sample_count)
{
    int64_t *lengths = NEW(int64_t, sample_count);
    int64_t *values = NEW(int64_t, (sample_count * BAG));
    int64_t value_count = 0;
    for (int64_t sample = 0; sample < sample_count; sample++) {
        for (; kind_of(sample) >= 0 && lengths[sample] < BAG; lengths[sample]++) {
            values[value_count++] = lengths[sample] + 1 < BAG ? lengths[sample] : kind_of(sample);
        }
    }
    return bags_sent_of(s, (sb_ints){lengths, sample_count, SB_INT64},
                        (sb_ints){values, value_count, SB_INT64});
}

static void auto_finds_repeats_whether_they_are_neighbours_or_not(void)
{
    CU_ASSERT_EQUAL(bags_sent(new_stepper(SB_DEDUP_AUTO), sessions, SAMPLES), SAMPLES / 16);
    CU_ASSERT_EQUAL(bags_sent(new_stepper(SB_DEDUP_AUTO), shuffled_sessions, SAMPLES),
                    SAMPLES / 16);
    CU_ASSERT_EQUAL(bags_sent(new_stepper(SB_DEDUP_AUTO), far_apart_twins, SAMPLES), SAMPLES / 2);
    CU_ASSERT_EQUAL(bags_sent(new_stepper(SB_DEDUP_AUTO), sessions, 10), 1);
    CU_ASSERT_EQUAL(bags_sent(new_stepper(SB_DEDUP_OFF), sessions, SAMPLES), SAMPLES);
}

static void auto_skips_a_key_where_it_does_not_pay_and_on_does_not(void)
{
    CU_ASSERT_EQUAL(bags_sent(new_stepper(SB_DEDUP_AUTO), one_bag_in_a_twentieth, SAMPLES),
                    SAMPLES);
    CU_ASSERT_EQUAL(bags_sent(new_stepper(SB_DEDUP_ON), one_bag_in_a_twentieth, SAMPLES),
                    SAMPLES - SAMPLES / 20);
    CU_ASSERT_EQUAL(bags_sent(new_stepper(SB_DEDUP_AUTO), mostly_empty, SAMPLES), SAMPLES);
    CU_ASSERT_EQUAL(bags_sent(new_stepper(SB_DEDUP_ON), mostly_empty, SAMPLES), SAMPLES / 4 + 1);
}

static void auto_never_skips_the_keys_of_attention(void)
{
    stepper *s = new_stepper(SB_DEDUP_AUTO);
    s->tables.features->is_attended = true;
    MUST(dedup_init(&test_memory, &s->tables, SB_DEDUP_AUTO, LONE_THREAD, &s->dedup));
    CU_ASSERT_EQUAL(bags_sent(s, one_bag_in_a_twentieth, SAMPLES), SAMPLES - SAMPLES / 20);
}

/* A tenth of the samples share four long histories, and the rest have one id each. */
static void auto_weighs_a_repeat_by_its_ids(void)
{
    enum { LONG_BAG = 200 };
    int64_t lengths[SAMPLES];
    int64_t *values = NEW(int64_t, ((int64_t)SAMPLES * LONG_BAG));
    int64_t count = 0;
    for (int64_t sample = 0; sample < SAMPLES; count += lengths[sample++]) {
        lengths[sample] = sample % 10 ? 1 : LONG_BAG;
        values[count] = sample % 10 ? sample : sample / 10 % 4;
    }
    CU_ASSERT_EQUAL(bags_sent_of(new_stepper(SB_DEDUP_AUTO), (sb_ints){lengths, SAMPLES, SB_INT64},
                                 (sb_ints){values, count, SB_INT64}),
                    SAMPLES - divide_up(SAMPLES, 10) + 4);
}

static void auto_reads_a_small_share_of_the_bags_before_it_skips(void)
{
    stepper *s = new_stepper(SB_DEDUP_AUTO);
    CU_ASSERT_EQUAL(bags_sent(s, all_different, SAMPLES), SAMPLES);
    CU_ASSERT(s->dedup.scratch->drawn_count < SAMPLES / 12);
    CU_ASSERT_EQUAL(s->dedup.features[0].distinct.inverse[SAMPLES - 1], 0); /* as it was reserved */
}

static void auto_decides_from_the_batch_at_hand_alone(void)
{
    pattern *const patterns[] = {all_different,   sessions,     shuffled_sessions,
                                 far_apart_twins, mostly_empty, one_bag_in_a_twentieth};
    stepper *veteran = new_stepper(SB_DEDUP_AUTO);
    dice d = {.seed = 1};
    for (int step = 0; step < 100; step++) {
        pattern *kind_of = patterns[roll(&d, COUNT_OF(patterns))];
        int64_t sample_count = roll(&d, 5) * SAMPLES / 4;
        CU_ASSERT_EQUAL(bags_sent(veteran, kind_of, sample_count),
                        bags_sent(new_stepper(SB_DEDUP_AUTO), kind_of, sample_count));
    }
}

/* Squares are spread unevenly, so that ids collide in the search. The widest share their low half.
 */
static void one_id_bags_are_numbered_in_the_order_of_their_first_use(void)
{
    enum { KINDS = 3000 };
    int64_t *lengths = NEW(int64_t, SAMPLES);
    for (int shift = 0; shift <= 32; shift += 32) {
        sb_int_type type = shift < 32 ? SB_INT32 : SB_INT64;
        int64_t *values = NEW(int64_t, SAMPLES);
        uint32_t *expected = NEW(uint32_t, SAMPLES);
        uint32_t seen_as[KINDS] = {0}; /* a kind's number plus one */
        uint32_t count = 0;
        dice d = {.seed = (uint64_t)shift};
        for (int64_t sample = 0; sample < SAMPLES; sample++) {
            int64_t kind = roll(&d, KINDS);
            lengths[sample] = 1;
            ints_put(values, type, sample, kind * kind << shift);
            seen_as[kind] = seen_as[kind] ? seen_as[kind] : ++count;
            expected[sample] = seen_as[kind] - 1;
        }
        stepper *s = new_stepper(SB_DEDUP_ON);
        sb_ints given = {values, SAMPLES, type};
        CU_ASSERT_EQUAL(bags_sent_of(s, (sb_ints){lengths, SAMPLES, SB_INT64}, given), count);
        const feature_view *sent = &s->dedup.features[0].sent;
        CU_ASSERT(memcmp(sent->inverse, expected, SAMPLES * sizeof *expected) == 0);
        for (int64_t sample = 0; sample < SAMPLES; sample++) {
            CU_ASSERT(ints_at(feature_bag_ids(sent, expected[sample]), 0) ==
                      ints_at(given, sample));
        }
    }
}

const CU_TestInfo DEDUP_TESTS[] = {
    TEST(auto_finds_repeats_whether_they_are_neighbours_or_not),
    TEST(auto_skips_a_key_where_it_does_not_pay_and_on_does_not),
    TEST(auto_never_skips_the_keys_of_attention),
    TEST(auto_weighs_a_repeat_by_its_ids),
    TEST(auto_reads_a_small_share_of_the_bags_before_it_skips),
    TEST(auto_decides_from_the_batch_at_hand_alone),
    TEST(one_id_bags_are_numbered_in_the_order_of_their_first_use),
    CU_TEST_INFO_NULL,
};
