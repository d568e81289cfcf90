/* Reads, exchanges and hands out one window of rows at a time. Every rank computes the window's
 * order, so a row travels without its position. */
#include "data/load/shuffler.h"

enum { ROWS_AHEAD = 16, LINE_WORDS = 16, BOOKKEEPING_BYTES = 16 };

static range own_slots(const shuffler *s)
{
    return range_share(range_size(s->window), s->context->rank, s->context->size);
}

/* The rank whose own_slots hold this one. */
static int reader_of(const shuffler *s, int64_t slot)
{
    return (int)(((slot + 1) * s->context->size - 1) / range_size(s->window));
}

static sb_status reserve(shuffler *s)
{
    int64_t rows = range_size(s->window);
    int64_t own = range_size(own_slots(s));
    if (!s->reader) {
        SB_TRY(exchange_init(s->memory, s->context, &s->rows));
        SB_TRY(exchange_init_sizes(s->memory, s->context, &s->sizes));
        SB_TRY(RESERVE(s->memory, s->ranges, MAX_WINDOW_RANGES));
        SB_TRY(dataset_new_reader(s->memory, &s->reader));
    }
    records_clear(&s->share);
    SB_TRY(records_reserve(s->memory, &s->share, own * dataset_row_bytes(s->data) / WORD_BYTES));
    SB_TRY(RESERVE(s->memory, s->starts, own + 1));
    SB_TRY(RESERVE(s->memory, s->keys, s->group_key < 0 ? 0 : rows));
    SB_TRY(RESERVE(s->memory, s->slots, rows));
    SB_TRY(RESERVE(s->memory, s->groups, s->group_key < 0 ? 0 : rows));
    SB_TRY(RESERVE(s->memory, s->sent, own + 1));
    return RESERVE(s->memory, s->receivers, own + 1);
}

static sb_status read_rows(shuffler *s, range rows)
{
    int64_t first = s->share.count;
    SB_TRY(dataset_read(s->data, s->reader, rows, s->memory, &s->share));
    for (int64_t i = first; i < s->share.count; i++) {
        s->starts[i + 1] = s->starts[i] + s->share.words[s->starts[i]];
    }
    return SB_OK;
}

static sb_status read_share(shuffler *s, sample_order order)
{
    SB_TRY(reserve(s));
    range own = own_slots(s);
    int64_t count = order_window_rows(order, s->window, s->ranges);
    int64_t slot = 0;
    for (const range *rows = s->ranges; rows < s->ranges + count; rows++) {
        range slots = range_overlap(own, (range){slot, slot + range_size(*rows)});
        int64_t first = rows->begin + (slots.begin - slot);
        SB_TRY(read_rows(s, (range){first, first + range_size(slots)}));
        slot += range_size(*rows);
    }
    return SB_OK;
}

static void shuffle_rows(const shuffler *s, sample_order order)
{
    for (int64_t slot = 0; slot < range_size(s->window); slot++) {
        s->slots[slot] = (uint32_t)slot;
    }
    order_shuffle(order, s->window, s->slots, range_size(s->window));
}

/* A row with no key is a group of its own. */
static bool starts_group(const shuffler *s, int64_t slot)
{
    return slot == 0 || s->keys[slot] == NO_KEY || s->keys[slot] != s->keys[slot - 1];
}

/* The sum gives all ranks all keys, since each has zeros for the slots of the others. */
static sb_status shuffle_groups(const shuffler *s, sample_order order)
{
    int64_t rows = range_size(s->window);
    int64_t *own_keys = s->keys + own_slots(s).begin;
    memset(s->keys, 0, (size_t)rows * sizeof *s->keys);
    for (int64_t i = 0; i < s->share.count; i++) {
        own_keys[i] = (int64_t)record_key(s->share.words + s->starts[i], s->group_key);
    }
    SB_TRY(comm_reduce_ints(s->context, COMM_SUM, s->keys, (int)rows));
    int64_t count = 0;
    for (int64_t slot = 0; slot < rows; slot++) {
        s->groups[count] = (uint32_t)slot;
        count += starts_group(s, slot);
    }
    order_shuffle(order, s->window, s->groups, count);
    for (int64_t i = 0, position = 0; i < count; i++) {
        int64_t slot = s->groups[i];
        do {
            s->slots[position++] = (uint32_t)slot++;
        } while (slot < rows && !starts_group(s, slot));
    }
    return SB_OK;
}

/* The part of a rank's slice of the batch at `first` that lies in the window, counted from the
 * window's start. If there is none, the range ends before it begins. */
static range slice_in_window(const shuffler *s, int64_t first, int rank)
{
    range slice =
        range_share(min64(s->batch_size, s->data->row_count - first), rank, s->context->size);
    return (range){max64(first + slice.begin, s->window.begin) - s->window.begin,
                   min64(first + slice.end, s->window.end) - s->window.begin};
}

/* Appends to `sent`, which has `count` items, the slots of a slice that this rank has read. Returns
 * the new count. To save a branch it writes every slot, and counts only its own. */
static int64_t list_sent(const shuffler *s, range slice, int receiver, int64_t count)
{
    range own = own_slots(s);
    for (int64_t position = slice.begin; position < slice.end; position++) {
        uint32_t place = s->slots[position] - (uint32_t)own.begin;
        s->sent[count] = place;
        s->receivers[count] = receiver;
        count += place < range_size(own);
    }
    return count;
}

/* Plans the sends for the window's batches from position `first` on. Returns how many rows this
 * rank sends. */
static int64_t plan_sends(shuffler *s, int64_t first)
{
    int64_t count = 0;
    for (; first < s->window.end; first += s->batch_size) {
        for (int rank = 0; rank < s->context->size; rank++) {
            count = list_sent(s, slice_in_window(s, first, rank), rank, count);
        }
    }
    exchange_reset(&s->rows);
    for (int64_t i = 0; i < count; i++) {
        exchange_claim(&s->rows, HOME, s->receivers[i],
                       s->starts[s->sent[i] + 1] - s->starts[s->sent[i]]);
    }
    return count;
}

/* The rows are in random order, so it prefetches their starts, and then their words. */
static void pack(shuffler *s, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(s->starts + s->sent[min64(i + ROWS_AHEAD + ROWS_AHEAD, count - 1)]);
        const int64_t *ahead = s->starts + s->sent[min64(i + ROWS_AHEAD, count - 1)];
        for (int64_t word = ahead[0]; word < ahead[1] + LINE_WORDS - 1; word += LINE_WORDS) {
            __builtin_prefetch(s->share.words + min64(word, ahead[1] - 1), 0, 2);
        }
        const int64_t *start = s->starts + s->sent[i];
        int64_t words = start[1] - start[0];
        memcpy(exchange_take(&s->rows, HOME, s->receivers[i], words), s->share.words + start[0],
               (size_t)words * WORD_BYTES);
    }
}

/* `position` is in the batch that starts at `at`. */
static sb_status load_window(shuffler *s, cursor at, int64_t position)
{
    sb_context *context = s->context;
    sample_order order = order_of_epoch(
        s->data->row_count, dataset_row_bytes(s->data) - s->aside_bytes, s->seed, at.epoch);
    s->epoch = at.epoch;
    s->window = order_window(order, position);
    SB_TRY_ALL(context, read_share(s, order));
    if (s->group_key < 0) {
        shuffle_rows(s, order);
    } else {
        SB_TRY(shuffle_groups(s, order));
    }
    int64_t count = plan_sends(s, at.position);
    SB_TRY(exchange_tell_sizes(&s->rows, &s->sizes));
    SB_TRY_ALL(context, exchange_reserve(s->memory, &s->rows));
    pack(s, count);
    return exchange_run(&s->rows, HOME, context->meter.current);
}

static sb_status take_rows(shuffler *s, range positions, record_list *slice)
{
    for (int64_t position = positions.begin; position < positions.end; position++) {
        int reader = reader_of(s, s->slots[position]);
        const uint32_t *record = exchange_take(&s->rows, OWNER, reader, 0);
        SB_TRY(records_reserve(s->memory, slice, record[0]));
        records_add(slice, exchange_take(&s->rows, OWNER, reader, record[0]));
    }
    return SB_OK;
}

/* A rank that fails alone still takes part in loading the windows. */
sb_status shuffler_deal(shuffler *s, cursor at, record_list *slice)
{
    int64_t end = min64(at.position + s->batch_size, s->data->row_count);
    sb_status local = SB_OK;
    records_clear(slice);
    for (int64_t position = at.position; position < end; position = s->window.end) {
        bool is_loaded = at.epoch == s->epoch && position < s->window.end;
        sb_status agreed = is_loaded ? SB_OK : load_window(s, at, position);
        if (agreed) {
            return status_first(agreed, local);
        }
        if (!local) {
            local = take_rows(s, slice_in_window(s, at.position, s->context->rank), slice);
        }
    }
    return local;
}

/* A rank holds its share of the window, and the buffers to send and receive it. */
int64_t shuffler_bytes(const dataset *data, int64_t aside_bytes, int rank_count)
{
    int64_t row_bytes = dataset_row_bytes(data);
    int64_t rows =
        range_size(order_window(order_of_epoch(data->row_count, row_bytes - aside_bytes, 0, 0), 0));
    int64_t copies = rank_count > 1 ? 3 : 2;
    return rows * (BOOKKEEPING_BYTES + (copies * row_bytes + BOOKKEEPING_BYTES) / rank_count);
}
