/* A row's number counts the dataset's own rows, and its stored number all rows of the files. */
#include "data/dataset.h"

#include "data/order.h"

/* What is read at once stays in cache while it is checked and filtered. */
enum { MOST_ROWS_AT_ONCE = 512 };

sb_status dataset_init(arena *memory, const cache_entry *entries, int64_t count, dataset *d)
{
    int64_t stored_rows = 0;
    for (const cache_entry *e = entries; e < entries + count; e++) {
        tally_add(&d->stored, &e->tally, 0);
        SB_TRY(RESERVE(memory, d->parts, d->part_count + e->part_count));
        SB_TRY(RESERVE(memory, d->part_ends, d->part_count + e->part_count));
        for (const cache_part *p = e->parts; p < e->parts + e->part_count; p++) {
            if (p->rows > 0) {
                stored_rows += p->rows;
                d->parts[d->part_count] = p;
                d->part_ends[d->part_count++] = stored_rows;
            }
        }
    }
    int64_t held = order_held_before(stored_rows, d->fraction);
    int64_t tested = order_held_before(held, d->test_share);
    const int64_t counts[] = {
        [SPLIT_TRAIN] = stored_rows - held, [SPLIT_EVAL] = held - tested, [SPLIT_TEST] = tested};
    d->row_count = counts[d->split];
    return SB_OK;
}

sb_status dataset_new_reader(arena *memory, part_reader **reader)
{
    *reader = NULL;
    SB_TRY(RESERVE(memory, *reader, 1));
    return arena_defer(memory, part_reader_release, *reader);
}

/* The test rows are held out of the held-out rows. */
static int64_t stored_row(const dataset *d, int64_t row)
{
    if (d->split == SPLIT_TRAIN) {
        return order_kept_row(row, d->fraction);
    }
    int64_t among_held = d->split == SPLIT_TEST ? order_held_row(row, d->test_share)
                                                : order_kept_row(row, d->test_share);
    return order_held_row(among_held, d->fraction);
}

static int64_t part_of(const dataset *d, int64_t stored)
{
    range open = {0, d->part_count - 1};
    while (open.begin < open.end) {
        int64_t middle = open.begin + range_size(open) / 2;
        open = d->part_ends[middle] <= stored ? (range){middle + 1, open.end}
                                              : (range){open.begin, middle};
    }
    return open.begin;
}

/* These two go through the records of some stored rows, which lie in the room at the list's end,
 * and add those of the dataset to the list. */
static void add_kept_rows(const dataset *d, range stored, const uint32_t *record, record_list *list)
{
    int64_t held = order_held_before(stored.begin, d->fraction);
    int64_t next_held = order_held_row(held, d->fraction);
    for (int64_t row = stored.begin; row < stored.end; row++) {
        const uint32_t *next = record + record[0];
        if (row == next_held) {
            next_held = order_held_row(++held, d->fraction);
        } else {
            records_add(list, record);
        }
        record = next;
    }
}

static void add_held_rows(const dataset *d, int64_t first_row, range stored, const uint32_t *record,
                          record_list *list)
{
    int64_t wanted = stored.begin;
    for (int64_t row = stored.begin; row < stored.end; row++) {
        const uint32_t *next = record + record[0];
        if (row == wanted) {
            records_add(list, record);
            wanted = stored_row(d, ++first_row);
        }
        record = next;
    }
}

sb_status dataset_read(const dataset *d, part_reader *reader, range rows, arena *memory,
                       record_list *list)
{
    int64_t end = range_size(rows) > 0 ? stored_row(d, rows.end - 1) + 1 : 0;
    for (int64_t row = rows.begin; row < rows.end;) {
        int64_t first = stored_row(d, row);
        int64_t number = part_of(d, first);
        int64_t part_start = d->part_ends[number] - d->parts[number]->rows;
        range stored = {first, min64(min64(end, d->part_ends[number]), first + MOST_ROWS_AT_ONCE)};
        const uint32_t *record = NULL;
        int64_t before = list->count;
        SB_TRY(part_read(reader, d->parts[number],
                         (range){first - part_start, stored.end - part_start}, memory, list,
                         &record));
        if (d->split == SPLIT_TRAIN) {
            add_kept_rows(d, stored, record, list);
        } else {
            add_held_rows(d, row, stored, record, list);
        }
        row += list->count - before;
    }
    return SB_OK;
}
