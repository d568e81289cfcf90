/* Reads ranges of a dataset's rows. A row's number counts only the dataset's own rows. Its *stored*
 * number counts all rows of the files, including those of other splits. */
#include "data/load/dataset.h"

#include "base/stop.h"

/* What is read at once stays in cache while it is checked and filtered. */
enum { MOST_ROWS_AT_ONCE = 512, SCANNED_ROWS = 1024 };

sb_status dataset_init(arena *memory, entry_list files, dataset *d)
{
    *d = (dataset){0};
    for (const cache_entry *e = files.items; e < files.items + files.count; e++) {
        parse_stats_add(&d->stored, &e->parse_stats, 0);
        SB_TRY(RESERVE(memory, d->parts, d->part_count + e->part_count));
        SB_TRY(RESERVE(memory, d->part_ends, d->part_count + e->part_count));
        for (const cache_part *p = e->parts; p < e->parts + e->part_count; p++) {
            if (p->rows > 0) {
                d->row_count += p->rows;
                d->parts[d->part_count] = p;
                d->part_ends[d->part_count++] = d->row_count;
            }
        }
    }
    return SB_OK;
}

sb_status dataset_new_reader(arena *memory, part_reader **reader)
{
    *reader = NULL;
    SB_TRY(RESERVE(memory, *reader, 1));
    return arena_defer(memory, part_reader_release, *reader);
}

static int64_t stored_row(const dataset *d, int64_t row)
{
    return d->held ? holdout_row(d->held, d->split, row) : row;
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

/* Adds to the list those `stored` rows that are in the dataset. Their records lie in the spare room
 * at the list's end. */
static void add_own_rows(const dataset *d, range stored, const uint32_t *record, record_list *list)
{
    for (int64_t row = stored.begin; row < stored.end; row++) {
        const uint32_t *next = record + record[0];
        if (!d->held || holdout_split_of(d->held, row) == d->split) {
            records_add(list, record);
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
        add_own_rows(d, stored, record, list);
        row += list->count - before;
    }
    return SB_OK;
}

sb_status dataset_scan(const dataset *d, range rows, record_taker *take, void *user)
{
    SCOPED_ARENA(scratch);
    part_reader *reader = NULL;
    record_list list = {0};
    SB_TRY(dataset_new_reader(&scratch, &reader));
    for (int64_t row = rows.begin; row < rows.end; row += SCANNED_ROWS) {
        SB_TRY(stop_check());
        records_clear(&list);
        SB_TRY(dataset_read(d, reader, (range){row, min64(row + SCANNED_ROWS, rows.end)}, &scratch,
                            &list));
        for (int64_t at = 0; at < list.word_count; at += list.words[at]) {
            SB_TRY(take(user, list.words + at));
        }
    }
    return SB_OK;
}
