/* The shuffle: every row once, in an order that no number of ranks or batch size changes. */
#include <stdio.h>

#include "ranks/data.h"

/* Rows this wide make a window of 12,544, so there are two. */
enum { ROWS = 15000, FILLER_IDS = 660, GROUP_ROWS = 7 };

#define TABLES \
    "tables: [{name: row, dim: 1, rows: 15000, ids: direct},\n" \
    "         {name: filler, dim: 1, list_separator: '|'}]"

static void write_rows(int64_t count, int filler_ids)
{
    char *filler = NEW(char, 2 * filler_ids + 1);
    for (int i = 0; i < 2 * filler_ids; i++) {
        filler[i] = i % 2 ? '|' : 'x';
    }
    FILE *out = fopen(test_path("t.csv"), "w");
    fprintf(out, "y,row,group,filler\n");
    for (int64_t row = 0; row < count; row++) {
        fprintf(out, "1,%" PRId64 ",%" PRId64 ",%s\n", row, row / GROUP_ROWS, filler);
    }
    fclose(out);
}

/* The row at each position of an epoch from `at` on, and 0 before that. */
static int64_t *deal_epoch(sb_context *context, const corpus *c, int64_t batch_size, cursor at)
{
    shuffler d = corpus_shuffler(&test_memory, context, c, batch_size);
    record_list slice = {0};
    int64_t count = c->splits.train.row_count;
    int64_t *rows = NEW(int64_t, count);
    for (; at.position < count; at.position += batch_size) {
        MUST(shuffler_deal(&d, at, &slice));
        range own =
            range_share(min64(batch_size, count - at.position), context->rank, context->size);
        CU_ASSERT_EQUAL_FATAL(slice.count, range_size(own));
        const uint32_t *record = slice.words;
        for (int64_t i = own.begin; i < own.end; i++, record += record[0]) {
            const uint8_t *bag =
                (const uint8_t *)(record + layout_bags_at(c->decoder.record_schema.layouts));
            record_take_bag(&bag, c->decoder.record_schema.inputs[0].id_bytes,
                            &rows[at.position + i]);
        }
    }
    MUST(comm_reduce_ints(context, COMM_SUM, rows, (int)count));
    return rows;
}

static int64_t count_equal(const int64_t *a, const int64_t *b, int64_t count)
{
    int64_t equal = 0;
    for (int64_t i = 0; i < count; i++) {
        equal += a[i] == b[i];
    }
    return equal;
}

static int64_t count_distinct(const int64_t *rows, int64_t count)
{
    bool *is_seen = NEW(bool, ROWS);
    int64_t distinct = 0;
    for (int64_t i = 0; i < count; i++) {
        distinct += !is_seen[rows[i]];
        is_seen[rows[i]] = true;
    }
    return distinct;
}

static void an_epoch_has_every_row_once_whatever_the_ranks_batches_and_start(void)
{
    corpus c;
    sb_context *alone = NULL;
    write_rows(ROWS, FILLER_IDS);
    MUST(load_corpus("data: {train: t.csv, label: y, eval_fraction: 0.1}\n" TABLES, &c));
    MUST(context_alone(&test_memory, world, &alone));
    int64_t count = c.splits.train.row_count;
    CU_ASSERT(order_of_epoch(count, dataset_row_bytes(&c.splits.train), 0, 0).window_rows < count);
    const int64_t *expected = deal_epoch(alone, &c, count, (cursor){3, 0});
    CU_ASSERT_EQUAL(count_distinct(expected, count), ROWS - c.splits.eval.row_count);
    CU_ASSERT_EQUAL(count_equal(deal_epoch(world, &c, 1000, (cursor){3, 0}), expected, count),
                    count);
    const int64_t *resumed = deal_epoch(world, &c, 5, (cursor){3, 12001});
    CU_ASSERT_EQUAL(count_equal(resumed + 12001, expected + 12001, count - 12001), count - 12001);
}

static void the_seed_and_the_epoch_each_change_the_order(void)
{
    corpus c;
    write_rows(2000, 0);
    MUST(load_corpus("data: {train: t.csv, label: y}\n" TABLES, &c));
    const int64_t *first = deal_epoch(world, &c, 64, (cursor){0, 0});
    CU_ASSERT(count_equal(first, deal_epoch(world, &c, 64, (cursor){1, 0}), 2000) < 10);
    MUST(load_corpus("data: {train: t.csv, label: y}\ntrain: {seed: 2}\n" TABLES, &c));
    CU_ASSERT(count_equal(first, deal_epoch(world, &c, 64, (cursor){0, 0}), 2000) < 10);
}

static void a_group_stays_together_and_in_order_while_groups_are_shuffled(void)
{
    enum { COUNT = 300 * GROUP_ROWS };
    corpus c;
    write_rows(COUNT, 0);
    MUST(load_corpus("data: {train: t.csv, label: y, group_by: group}\n" TABLES, &c));
    const int64_t *rows = deal_epoch(world, &c, 100, (cursor){0, 0});
    int64_t breaks = 0;
    int64_t jumps = 0;
    for (int64_t i = 1; i < COUNT; i++) {
        *(rows[i] % GROUP_ROWS ? &breaks : &jumps) += rows[i] != rows[i - 1] + 1;
    }
    CU_ASSERT(count_distinct(rows, COUNT) == COUNT && breaks == 0 && jumps > 290);
}

const CU_TestInfo SHUFFLER_TESTS[] = {
    TEST(an_epoch_has_every_row_once_whatever_the_ranks_batches_and_start),
    TEST(the_seed_and_the_epoch_each_change_the_order),
    TEST(a_group_stays_together_and_in_order_while_groups_are_shuffled),
    CU_TEST_INFO_NULL,
};
