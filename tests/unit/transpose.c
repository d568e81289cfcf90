/* The sort of a shard's ids, against qsort, for numbers of rows and of ids that the suites on ranks
 * cannot afford. */
#include "embed/update/transpose.h"

#include <stdlib.h>

#include "support/harness.h"

enum { PARCELS = 3, DIM = 5, MOST_BAGS = 1500, MOST_IDS_IN_BAG = 3, CASES = 66 };

typedef struct row_use {
    int64_t row;
    int64_t position;
    uint32_t gradient;
    float weight;
} row_use;

static int compare_uses(const void *first, const void *second)
{
    const row_use *a = first;
    const row_use *b = second;
    int64_t difference = a->row != b->row ? a->row - b->row : a->position - b->position;
    return (difference > 0) - (difference < 0);
}

/* Adds a parcel to `all`, and its ids to `uses`. Half of the ids name the last row. */
static void roll_parcel(dice *d, int64_t rows, int64_t most_bags, gradient_parcels *all,
                        row_use *uses)
{
    parcel *p = NEW(parcel, 1);
    int64_t longest = 1 + roll(d, MOST_IDS_IN_BAG);
    p->dim = DIM;
    p->bag_count = (uint32_t)roll(d, most_bags + 1);
    p->vector_offset = (uint32_t)roll(d, 1 << 30);
    p->ends = NEW(uint32_t, p->bag_count);
    p->ids = NEW(uint32_t, p->bag_count * longest);
    p->weights = roll(d, 6) == 0 ? roll_floats(d, p->bag_count * longest) : NULL;
    all->items[all->count++] = (gradient_parcel){p, (uint32_t)all->id_count};
    all->has_weights |= p->weights != NULL;
    for (uint32_t bag = 0; bag < p->bag_count; bag++) {
        p->ends[bag] = p->id_count + 1 + (uint32_t)roll(d, longest);
        for (; p->id_count < p->ends[bag]; p->id_count++, all->id_count++) {
            int64_t row = roll(d, 2) ? roll(d, rows) : rows - 1;
            p->ids[p->id_count] = (uint32_t)row;
            uses[all->id_count] = (row_use){row, all->id_count, p->vector_offset + bag * DIM,
                                            p->weights ? p->weights[p->id_count] : 1};
        }
    }
}

static bool lists_uses(row_gradients lists, const row_use *sorted, int64_t count)
{
    int64_t i = 0;
    bool agrees = true;
    for (int64_t place = 0; place < lists.bags.count; place++) {
        agrees &= i < lists.bags.ends[place] && (i == 0 || lists.rows[place] > sorted[i - 1].row);
        for (; i < min64(lists.bags.ends[place], count); i++) {
            agrees &= lists.rows[place] == sorted[i].row &&
                      lists.bags.terms[i] == sorted[i].gradient &&
                      (lists.bags.weights ? lists.bags.weights[i] : 1) == sorted[i].weight;
        }
    }
    return agrees && i == count;
}

static void rows_rise_and_keep_their_gradients_in_order_on_any_number_of_threads(void)
{
    for (int number = 0; number < CASES; number++) {
        dice d = {.seed = (uint64_t)number};
        int64_t rows = INT64_C(1) << number / 2;
        rows -= number % 2 * roll(&d, rows);
        gradient_parcels all = {.items = NEW(gradient_parcel, PARCELS)};
        row_use *uses = NEW(row_use, (int64_t)PARCELS * MOST_BAGS * MOST_IDS_IN_BAG);
        for (int i = 0; i < PARCELS; i++) {
            roll_parcel(&d, rows, number % 3 ? MOST_BAGS : number % 5, &all, uses);
        }
        qsort(uses, (size_t)all.id_count, sizeof *uses, compare_uses);
        for (int threads = 1; threads <= 3; threads += 2) {
            transpose_scratch scratch = {0};
            row_lists out = {0};
            MUST(transpose_reserve(&test_memory, all.id_count, all.has_weights, threads, &scratch));
            MUST(row_lists_reserve(&test_memory, &all, &out));
            team fine = {threads, .grain = 64};
            CU_ASSERT(lists_uses(transpose(fine, &all, rows, &scratch, out), uses, all.id_count));
        }
        arena_release(&test_memory);
    }
}

const CU_TestInfo TRANSPOSE_TESTS[] = {
    TEST(rows_rise_and_keep_their_gradients_in_order_on_any_number_of_threads),
    CU_TEST_INFO_NULL,
};
