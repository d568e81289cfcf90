/* Loads side tables. A key may be repeated, as when daily files overlap, but only with the same
 * values. */
#include "data/encode/side_table.h"

#include "base/stop.h"
#include "data/encode/encoder.h"

/* A float or a double is NaN if all its bytes are this. */
enum { NAN_BYTE = 0xff };

static sb_status add_record(arena *memory, side_table *t, const uint32_t *record)
{
    SB_TRY(RESERVE(memory, t->starts, t->records.count + 1));
    SB_TRY(records_reserve(memory, &t->records, record[0]));
    t->starts[t->records.count] = t->records.word_count;
    records_add(&t->records, record);
    return SB_OK;
}

static sb_status add_empty_record(arena *memory, const record_schema *r,
                                  const record_layout *layout, side_table *t)
{
    SCOPED_ARENA(scratch);
    uint32_t *record = NULL;
    SB_TRY(
        RESERVE(&scratch, record,
                layout_bags_at(layout) + (layout->inputs.count + 1) * MAX_ID_BYTES / WORD_BYTES));
    memset(record + layout_dense_at(layout), NAN_BYTE, (size_t)layout->dense_words * WORD_BYTES);
    uint8_t *end = (uint8_t *)(record + layout_bags_at(layout));
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        end = record_put_empty_bag(end, r->inputs[layout->inputs.items[i]].id_bytes);
    }
    record_close(record, end);
    return add_record(memory, t, record);
}

static void note_bad_key(encoder *e, const char *fault)
{
    parse_stats_note_bad_row(&e->parse_stats, e->source.line,
                             REFUSE("column \"%s\": " QUOTED " %s", e->layout->columns.items[0],
                                    QUOTE(source_cell(&e->source, 0)), fault));
}

static bool records_are_equal(const uint32_t *a, const uint32_t *b)
{
    return a[0] == b[0] && memcmp(a, b, (size_t)a[0] * WORD_BYTES) == 0;
}

static sb_status keep_record(arena *memory, encoder *e, const uint32_t *record, side_table *t)
{
    uint64_t key = record_key(record, 0);
    int64_t row = side_table_row(t, key);
    if (key == NO_KEY) {
        note_bad_key(e, "is empty; a joined row needs a key");
    } else if (row == 0) {
        SB_TRY(hash_index_add(memory, &t->keys, key, &row));
        SB_TRY(add_record(memory, t, record));
    } else if (!records_are_equal(side_table_record(t, row), record)) {
        note_bad_key(e, "is also the key of an earlier row with other values; keep one");
    }
    return SB_OK;
}

static sb_status read_file(arena *memory, encoder *e, const char *path, data_warnings *found,
                           side_table *t)
{
    SB_TRY(encoder_open(e, path));
    for (;;) {
        bool has_row = false;
        SB_TRY(stop_check_turn(e->parse_stats.rows));
        SB_TRY(source_at(&e->source, source_next(&e->source, &has_row)));
        if (!has_row) {
            return data_warnings_add_file(memory, found, e->record_schema, path, &e->parse_stats);
        }
        records_clear(e->records);
        SB_TRY(encoder_take_row(e));
        if (e->records->count) {
            SB_TRY(keep_record(memory, e, e->records->words, t));
        }
        SB_TRY(parse_stats_check(&e->parse_stats, path, &e->record_schema->job->data,
                                 found->sum.counts[SIGN_BAD_ROW]));
    }
}

sb_status side_tables_load(arena *memory, const record_schema *r, data_warnings *found,
                           side_table **tables)
{
    SB_TRY(RESERVE(memory, *tables, r->layout_count));
    for (int64_t index = 1; index < r->layout_count; index++) {
        const record_layout *layout = &r->layouts[index];
        side_table *t = &(*tables)[index];
        t->spellings.memory = memory;
        SB_TRY(record_schema_require(r, layout, layout->files));
        SB_TRY(add_empty_record(memory, r, layout, t));
        for (int64_t i = 0; i < layout->files.count; i++) {
            SCOPED_ARENA(scratch);
            encoder e = {.memory = &scratch,
                         .record_schema = r,
                         .layout = layout,
                         .spellings = &t->spellings,
                         .records = &(record_list){0}};
            SB_TRY(read_file(memory, &e, layout->files.items[i], found, t));
        }
    }
    return SB_OK;
}

/* Includes the record_view.places of the three batches that a run keeps. */
int64_t side_table_bytes(const side_table *t)
{
    return hash_index_bytes(&t->keys) + t->spellings.length + t->records.word_count * WORD_BYTES +
           t->records.count * (int64_t)(sizeof *t->starts + 3 * sizeof(int32_t));
}
