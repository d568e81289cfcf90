/* Steps through a stream's batches, and fills each row's cells and numbers. */
#include "source/arrow/reader.h"

#include <float.h>

typedef struct chosen_column {
    int64_t position; /* among the table's columns */
    int64_t child;    /* of the stream's batches */
    bool is_spelt;    /* even where it has a number */
    cell_writer writer;
} chosen_column;

static void release_batch(void *batch)
{
    arrow_array *array = batch;
    if (array->release) {
        array->release(array);
    }
    *array = (arrow_array){0};
}

static sb_status check_type(const arrow_table *table, int64_t position)
{
    const arrow_type *unknown = arrow_type_find_unknown(table->columns[position].type);
    if (unknown && strcmp(unknown->format, "n") == 0) { /* an opaque type, stored as nulls */
        return REFUSE("column " QUOTED " holds objects that are not numbers, text, times, lists or "
                      "dicts; convert them, or leave it out",
                      QUOTE(table->names.items[position]));
    }
    if (unknown && strncmp(unknown->format, "tD", 2) == 0) {
        return REFUSE("column " QUOTED " has durations in another unit than microseconds; give "
                      "them as plain numbers, such as seconds, or cast them to microseconds",
                      QUOTE(table->names.items[position]));
    }
    return unknown ? REFUSE("column " QUOTED " has a type that cannot be read, Arrow's \"%s\"; "
                            "cast it to numbers or text, or leave it out",
                            QUOTE(table->names.items[position]), unknown->format)
                   : SB_OK;
}

/* The columns are chosen in their order, which is also that of their fields. */
static void choose(arena *memory, arrow_reader *r, int64_t position, int64_t uses)
{
    const arrow_column *column = &r->table->columns[position];
    if (r->fields.count == 0 || r->fields.items[r->fields.count - 1] != column->field) {
        r->fields.items[r->fields.count++] = column->field;
    }
    r->chosen[r->chosen_count++] =
        (chosen_column){.position = position,
                        .child = r->is_projected ? r->fields.count - 1 : column->field,
                        .is_spelt = uses > column->number_uses,
                        .writer.memory = memory};
}

sb_status arrow_reader_open(arena *memory, const arrow_table *table, size_list columns,
                            arrow_stream *stream, bool is_projected, arrow_reader *r)
{
    SCOPED_ARENA(scratch);
    int64_t *uses = NULL;
    *r = (arrow_reader){.stream = stream, .table = table, .is_projected = is_projected};
    SB_TRY(RESERVE(&scratch, uses, table->names.count));
    SB_TRY(RESERVE(memory, r->fields.items, columns.count));
    SB_TRY(RESERVE(memory, r->chosen, columns.count));
    for (int64_t i = 0; i < columns.count; i++) {
        uses[columns.items[i]]++;
    }
    for (int64_t position = 0; position < table->names.count; position++) {
        if (uses[position] > 0) {
            SB_TRY(check_type(table, position));
            choose(memory, r, position, uses[position]);
        }
    }
    return arena_defer(memory, release_batch, &r->batch);
}

/* Passes over batches with no rows. At the end of the stream the batch stays released. */
static sb_status fetch_batch(arrow_reader *r)
{
    r->next_row = 0;
    do {
        arrow_array next = {0};
        release_batch(&r->batch);
        int code = r->stream->get_next(r->stream, &next);
        if (code != 0 || !next.release) {
            return code != 0 ? arrow_stream_failure(r->stream, code) : SB_OK;
        }
        r->batch = next;
    } while (r->batch.length == 0);
    int64_t expected = r->is_projected ? r->fields.count : r->table->batch.child_count;
    return r->batch.n_children == expected
               ? SB_OK
               : REFUSE("a batch of the Arrow stream has %" PRId64 " columns, and not %" PRId64,
                        r->batch.n_children, expected);
}

/* Text has no negative zero, so adding 0 drops it here too. */
static double number_of(arrow_value v)
{
    if (arrow_is_null(v)) {
        return NAN;
    }
    if (v.type->kind == ARROW_REAL) {
        return fabs(arrow_real(v)) <= FLT_MAX ? arrow_real(v) + 0 : NAN;
    }
    return v.type->is_unsigned ? (double)(uint64_t)arrow_integer(v) : (double)arrow_integer(v);
}

static sb_status read_cell(const arrow_reader *r, int64_t row, chosen_column *chosen, span *cell)
{
    arrow_column *column = &r->table->columns[chosen->position];
    size_list path;
    arrow_value v = arrow_reader_value(r, column, chosen->child, row, &path);
    if (column->number_uses > 0) {
        column->number = number_of(v);
        if (!chosen->is_spelt && !isnan(column->number)) {
            *cell = (span){"", 0};
            return SB_OK;
        }
    }
    return arrow_spell_cell(&chosen->writer, &v, path, cell);
}

sb_status arrow_reader_take(arrow_reader *r, int64_t most, range *rows)
{
    if (r->next_row == r->batch.length) {
        SB_TRY(fetch_batch(r));
    }
    *rows = (range){r->next_row, min64(r->next_row + most, r->batch.length)};
    r->next_row = rows->end;
    return SB_OK;
}

sb_status arrow_reader_next(arrow_reader *r, span *cells, bool *has_row)
{
    range rows;
    SB_TRY(arrow_reader_take(r, 1, &rows));
    *has_row = range_size(rows) > 0;
    for (int64_t i = 0; *has_row && cells && i < r->chosen_count; i++) {
        SB_TRY(read_cell(r, rows.begin, &r->chosen[i], &cells[r->chosen[i].position]));
    }
    return SB_OK;
}
