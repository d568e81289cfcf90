/* All ranks work out the window's order, so a row travels without its position. */
#include "data/load/shuffler.h"

enum { ROWS_AHEAD = 16, LINE_WORDS = 16, BOOKKEEPING_BYTES = 16 };

static range own_slots(const shuffler *d)
{
    return range_share(range_size(d->window), d->context->rank, d->context->size);
}

/* The rank whose own_slots hold this one. */
static int reader_of(const shuffler *d, int64_t slot)
{
    return (int)(((slot + 1) * d->context->size - 1) / range_size(d->window));
}

static sb_status reserve(shuffler *d)
{
    int64_t rows = range_size(d->window);
    int64_t own = range_size(own_slots(d));
    if (!d->reader) {
        SB_TRY(exchange_init(d->memory, d->context, &d->rows));
        SB_TRY(exchange_init_sizes(d->memory, d->context, &d->sizes));
        SB_TRY(RESERVE(d->memory, d->ranges, MAX_WINDOW_RANGES));
        SB_TRY(dataset_new_reader(d->memory, &d->reader));
    }
    records_clear(&d->share);
    SB_TRY(records_reserve(d->memory, &d->share, own * dataset_row_bytes(d->data) / WORD_BYTES));
    SB_TRY(RESERVE(d->memory, d->starts, own + 1));
    SB_TRY(RESERVE(d->memory, d->keys, d->group_key < 0 ? 0 : rows));
    SB_TRY(RESERVE(d->memory, d->slots, rows));
    SB_TRY(RESERVE(d->memory, d->groups, d->group_key < 0 ? 0 : rows));
    SB_TRY(RESERVE(d->memory, d->sent, own + 1));
    return RESERVE(d->memory, d->receivers, own + 1);
}

static sb_status read_rows(shuffler *d, range rows)
{
    int64_t first = d->share.count;
    SB_TRY(dataset_read(d->data, d->reader, rows, d->memory, &d->share));
    for (int64_t i = first; i < d->share.count; i++) {
        d->starts[i + 1] = d->starts[i] + d->share.words[d->starts[i]];
    }
    return SB_OK;
}

static sb_status read_share(shuffler *d, sample_order order)
{
    SB_TRY(reserve(d));
    range own = own_slots(d);
    int64_t count = order_window_rows(order, d->window, d->ranges);
    int64_t slot = 0;
    for (const range *rows = d->ranges; rows < d->ranges + count; rows++) {
        range slots = range_overlap(own, (range){slot, slot + range_size(*rows)});
        int64_t first = rows->begin + (slots.begin - slot);
        SB_TRY(read_rows(d, (range){first, first + range_size(slots)}));
        slot += range_size(*rows);
    }
    return SB_OK;
}

static void shuffle_rows(const shuffler *d, sample_order order)
{
    for (int64_t slot = 0; slot < range_size(d->window); slot++) {
        d->slots[slot] = (uint32_t)slot;
    }
    order_shuffle(order, d->window, d->slots, range_size(d->window));
}

/* A row with no key is a group of its own. */
static bool starts_group(const shuffler *d, int64_t slot)
{
    return slot == 0 || d->keys[slot] == NO_KEY || d->keys[slot] != d->keys[slot - 1];
}

/* The sum gives all ranks all keys, since each has zeros for the slots of the others. */
static sb_status shuffle_groups(const shuffler *d, sample_order order)
{
    int64_t rows = range_size(d->window);
    int64_t *own_keys = d->keys + own_slots(d).begin;
    memset(d->keys, 0, (size_t)rows * sizeof *d->keys);
    for (int64_t i = 0; i < d->share.count; i++) {
        own_keys[i] = (int64_t)record_key(d->share.words + d->starts[i], d->group_key);
    }
    SB_TRY(comm_reduce_ints(d->context, COMM_SUM, d->keys, (int)rows));
    int64_t count = 0;
    for (int64_t slot = 0; slot < rows; slot++) {
        d->groups[count] = (uint32_t)slot;
        count += starts_group(d, slot);
    }
    order_shuffle(order, d->window, d->groups, count);
    for (int64_t i = 0, position = 0; i < count; i++) {
        int64_t slot = d->groups[i];
        do {
            d->slots[position++] = (uint32_t)slot++;
        } while (slot < rows && !starts_group(d, slot));
    }
    return SB_OK;
}

/* A rank's slice of the batch that starts at `first`, as far as it lies in the window, counted from
 * the window's start. Its end is before its begin if none of it does. */
static range slice_in_window(const shuffler *d, int64_t first, int rank)
{
    range slice =
        range_share(min64(d->batch_size, d->data->row_count - first), rank, d->context->size);
    return (range){max64(first + slice.begin, d->window.begin) - d->window.begin,
                   min64(first + slice.end, d->window.end) - d->window.begin};
}

/* Lists this rank's slots that a slice has, after `count` others. Returns the new count. To save
 * a branch it writes every slot down, and counts only its own. */
static int64_t list_sent(const shuffler *d, range slice, int receiver, int64_t count)
{
    range own = own_slots(d);
    for (int64_t position = slice.begin; position < slice.end; position++) {
        uint32_t place = d->slots[position] - (uint32_t)own.begin;
        d->sent[count] = place;
        d->receivers[count] = receiver;
        count += place < range_size(own);
    }
    return count;
}

/* For the batches from the one at `first` on. Returns how many rows this rank sends. */
static int64_t plan_sends(shuffler *d, int64_t first)
{
    int64_t count = 0;
    for (; first < d->window.end; first += d->batch_size) {
        for (int rank = 0; rank < d->context->size; rank++) {
            count = list_sent(d, slice_in_window(d, first, rank), rank, count);
        }
    }
    exchange_reset(&d->rows);
    for (int64_t i = 0; i < count; i++) {
        exchange_claim(&d->rows, HOME, d->receivers[i],
                       d->starts[d->sent[i] + 1] - d->starts[d->sent[i]]);
    }
    return count;
}

/* The rows are in random order, so it prefetches their starts, and then their words. */
static void pack(shuffler *d, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(d->starts + d->sent[min64(i + ROWS_AHEAD + ROWS_AHEAD, count - 1)]);
        const int64_t *ahead = d->starts + d->sent[min64(i + ROWS_AHEAD, count - 1)];
        for (int64_t word = ahead[0]; word < ahead[1] + LINE_WORDS - 1; word += LINE_WORDS) {
            __builtin_prefetch(d->share.words + min64(word, ahead[1] - 1), 0, 2);
        }
        const int64_t *start = d->starts + d->sent[i];
        int64_t words = start[1] - start[0];
        memcpy(exchange_take(&d->rows, HOME, d->receivers[i], words), d->share.words + start[0],
               (size_t)words * WORD_BYTES);
    }
}

/* `position` is in the batch that starts at `at`. */
static sb_status load_window(shuffler *d, cursor at, int64_t position)
{
    sb_context *context = d->context;
    sample_order order =
        order_of_epoch(d->data->row_count, dataset_row_bytes(d->data), d->seed, at.epoch);
    d->epoch = at.epoch;
    d->window = order_window(order, position);
    SB_TRY_ALL(context, read_share(d, order));
    if (d->group_key < 0) {
        shuffle_rows(d, order);
    } else {
        SB_TRY(shuffle_groups(d, order));
    }
    int64_t count = plan_sends(d, at.position);
    SB_TRY(exchange_tell_sizes(&d->rows, &d->sizes));
    SB_TRY_ALL(context, exchange_reserve(d->memory, &d->rows));
    pack(d, count);
    return exchange_run(&d->rows, HOME, context->meter.current);
}

static sb_status take_rows(shuffler *d, range positions, record_list *slice)
{
    for (int64_t position = positions.begin; position < positions.end; position++) {
        int reader = reader_of(d, d->slots[position]);
        const uint32_t *record = exchange_take(&d->rows, OWNER, reader, 0);
        SB_TRY(records_reserve(d->memory, slice, record[0]));
        records_add(slice, exchange_take(&d->rows, OWNER, reader, record[0]));
    }
    return SB_OK;
}

/* A rank that fails alone still takes part in loading the windows. */
sb_status shuffler_deal(shuffler *d, cursor at, record_list *slice)
{
    int64_t end = min64(at.position + d->batch_size, d->data->row_count);
    sb_status local = SB_OK;
    records_clear(slice);
    for (int64_t position = at.position; position < end; position = d->window.end) {
        bool is_loaded = at.epoch == d->epoch && position < d->window.end;
        sb_status agreed = is_loaded ? SB_OK : load_window(d, at, position);
        if (agreed) {
            return status_first(agreed, local);
        }
        if (!local) {
            local = take_rows(d, slice_in_window(d, at.position, d->context->rank), slice);
        }
    }
    return local;
}

/* Its share, and what it sends and takes of the window. */
int64_t shuffler_bytes(const dataset *data, int rank_count)
{
    int64_t row_bytes = dataset_row_bytes(data);
    int64_t rows = range_size(order_window(order_of_epoch(data->row_count, row_bytes, 0, 0), 0));
    int64_t copies = rank_count > 1 ? 3 : 2;
    return rows * (BOOKKEEPING_BYTES + (copies * row_bytes + BOOKKEEPING_BYTES) / rank_count);
}
