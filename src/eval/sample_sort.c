/* A sample sort. All ranks sort the same few drawn items, and cut their order into equal ranges.
 * One exchange then takes every item to the rank of its range. */
#include "eval/sample_sort.h"

#include "base/numbers.h"
#include "base/random.h"
#include "base/stop.h"
#include "comm/agreement.h"
#include "comm/exchange.h"

/* From each rank. A range's length then has a deviation of 9%. */
enum { DRAWS = 128 };

/* qsort takes about 10 ms for so many. */
enum { ITEMS_AT_ONCE = 1 << 16 };

typedef struct sorter {
    arena *memory;
    sb_context *context;
    sort_order order;
    item_list own;
    item_list own_draws;
    item_list draws;      /* those of all ranks that have items */
    int64_t *item_counts; /* of each rank */
    int32_t *owners;      /* the rank that each of `own` goes to */
    exchange sizes;
    exchange items;
} sorter;

static char *item_at(const sorter *s, item_list list, int64_t index)
{
    return (char *)list.items + index * (int64_t)s->order.item_bytes;
}

static int64_t item_words(const sorter *s)
{
    return (int64_t)s->order.item_bytes / WORD_BYTES;
}

static sb_status reserve_items(arena *memory, const sorter *s, int64_t count, item_list *list)
{
    *list = (item_list){.count = count};
    return arena_reserve(memory, &list->items, count, s->order.item_bytes);
}

static sb_status prepare(sorter *s)
{
    SB_TRY(reserve_items(s->memory, s, DRAWS, &s->own_draws));
    SB_TRY(reserve_items(s->memory, s, (int64_t)DRAWS * s->context->size, &s->draws));
    SB_TRY(RESERVE(s->memory, s->item_counts, s->context->size));
    SB_TRY(RESERVE(s->memory, s->owners, s->own.count));
    SB_TRY(exchange_init_sizes(s->memory, s->context, &s->sizes));
    return exchange_init(s->memory, s->context, &s->items);
}

static sb_status share_draws(sorter *s)
{
    sb_context *context = s->context;
    size_t bytes = DRAWS * s->order.item_bytes;
    for (int64_t i = 0; s->own.count > 0 && i < DRAWS; i++) {
        uint64_t drawn = random_bits((uint64_t)context->rank, (uint64_t)i) % (uint64_t)s->own.count;
        memcpy(item_at(s, s->own_draws, i), item_at(s, s->own, (int64_t)drawn),
               s->order.item_bytes);
    }
    SB_TRY(comm_gather_all(context, &s->own.count, s->item_counts, sizeof s->own.count));
    SB_TRY(comm_gather_all(context, s->own_draws.items, s->draws.items, (int)bytes));
    s->draws.count = 0;
    for (int64_t rank = 0; rank < context->size; rank++) {
        memmove(item_at(s, s->draws, s->draws.count), item_at(s, s->draws, rank * DRAWS), bytes);
        s->draws.count += s->item_counts[rank] > 0 ? DRAWS : 0;
    }
    qsort(s->draws.items, (size_t)s->draws.count, s->order.item_bytes, s->order.compare);
    return SB_OK;
}

/* A rank's range starts at the first of its share of the draws. */
static int owner_of(const sorter *s, const void *item)
{
    range open = {0, s->context->size};
    while (range_size(open) > 1) {
        int64_t middle = open.begin + range_size(open) / 2;
        int64_t first = range_share(s->draws.count, middle, s->context->size).begin;
        bool is_before = s->order.compare(item, item_at(s, s->draws, first)) < 0;
        open = is_before ? (range){open.begin, middle} : (range){middle, open.end};
    }
    return (int)open.begin;
}

static sb_status send_items(sorter *s)
{
    for (int64_t i = 0; i < s->own.count; i++) {
        s->owners[i] = owner_of(s, item_at(s, s->own, i));
        exchange_claim(&s->items, HOME, s->owners[i], item_words(s));
    }
    SB_TRY(exchange_tell_sizes(&s->items, &s->sizes));
    SB_TRY_ALL(s->context, exchange_reserve(s->memory, &s->items));
    for (int64_t i = 0; i < s->own.count; i++) {
        memcpy(exchange_take(&s->items, HOME, s->owners[i], item_words(s)), item_at(s, s->own, i),
               s->order.item_bytes);
    }
    return exchange_run(&s->items, HOME, DOING_OTHER);
}

static sb_status take_items(arena *memory, sorter *s, item_list *taken)
{
    const int64_t *words = s->items.sides[OWNER].words;
    int64_t count = 0;
    for (int peer = 0; peer < s->context->size; peer++) {
        count += words[peer] / item_words(s);
    }
    SB_TRY(reserve_items(memory, s, count, taken));
    char *next = taken->items;
    for (int peer = 0; peer < s->context->size; peer++) {
        next = mempcpy(next, exchange_take(&s->items, OWNER, peer, words[peer]),
                       (size_t)words[peer] * WORD_BYTES);
    }
    return SB_OK;
}

static sb_status move_to_owners(arena *memory, sb_context *context, sort_order order, item_list own,
                                item_list *taken)
{
    SCOPED_ARENA(scratch);
    sorter s = {.memory = &scratch, .context = context, .order = order, .own = own};
    SB_TRY_ALL(context, prepare(&s));
    SB_TRY(share_draws(&s));
    SB_TRY(send_items(&s));
    return sb_context_agree(context, take_items(memory, &s, taken));
}

/* Merges the sorted items before `middle` with those from it on. `spare` has room for the former.
 */
static void merge(sort_order order, char *first, char *middle, const char *end, char *spare)
{
    const char *left_end = mempcpy(spare, first, (size_t)(middle - first));
    for (char *left = spare, *right = middle; left < left_end;) {
        char **from = right < end && order.compare(right, left) < 0 ? &right : &left;
        first = mempcpy(first, *from, order.item_bytes);
        *from += order.item_bytes;
    }
}

/* Unlike one call of qsort, it can be stopped. `spare` has room for half of the items. */
static sb_status merge_sort(sort_order order, char *items, size_t count, char *spare)
{
    SB_TRY(stop_check());
    if (count <= ITEMS_AT_ONCE) {
        qsort(items, count, order.item_bytes, order.compare);
        return SB_OK;
    }
    char *middle = items + count / 2 * order.item_bytes;
    SB_TRY(merge_sort(order, items, count / 2, spare));
    SB_TRY(merge_sort(order, middle, count - count / 2, spare));
    merge(order, items, middle, items + count * order.item_bytes, spare);
    return SB_OK;
}

static sb_status sort_own(sort_order order, item_list own)
{
    SCOPED_ARENA(scratch);
    char *spare = NULL;
    SB_TRY(arena_reserve(&scratch, &spare, own.count / 2, order.item_bytes));
    return merge_sort(order, own.items, (size_t)own.count, spare);
}

sb_status sample_sort(arena *memory, sb_context *context, sort_order order, item_list own,
                      item_list *sorted)
{
    SB_TRY(move_to_owners(memory, context, order, own, sorted));
    return sb_context_agree(context, sort_own(order, *sorted));
}
