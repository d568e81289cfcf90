/* Fills a block from the stream's batches, column by column, and appends it when it is full. */
#include "source/frame/writer.h"

#include "base/stop.h"
#include "source/arrow/reader.h"

typedef struct chunk {
    uint8_t validity[FRAME_BITS_BYTES];
    char *values;      /* or the offsets of the cells */
    cell_writer cells; /* one after another */
} chunk;

typedef struct frame_writer {
    arena *memory;
    file *to;
    arrow_table table;
    arrow_reader reader;
    frame_column *columns;
    cell_writer texts;
    chunk *chunks;
    int64_t block_rows; /* in the chunks */
    int64_t row_count;  /* in the blocks before them */
    size_list offsets;
    cell_writer block; /* the chunks, packed for one write */
    cell_writer spelling;
} frame_writer;

static bool is_stored_as_it_is(arrow_kind kind)
{
    return kind == ARROW_NULL || kind == ARROW_BOOL || kind == ARROW_INTEGER ||
           kind == ARROW_REAL || kind == ARROW_DECIMAL || kind == ARROW_DATE ||
           kind == ARROW_TIME || kind == ARROW_TIMESTAMP;
}

static frame_column column_of(const arrow_type *type, bool is_list)
{
    if (is_list || !is_stored_as_it_is(type->kind)) {
        return (frame_column){.kind = ARROW_STRING, .width = sizeof(int64_t), .is_list = is_list};
    }
    return (frame_column){.kind = type->kind,
                          .width = type->width,
                          .ticks = type->ticks,
                          .is_unsigned = type->is_unsigned,
                          .is_zoned = type->is_zoned,
                          .precision = type->precision,
                          .scale = type->scale};
}

static sb_status add_text(frame_writer *w, span text, int64_t *start)
{
    *start = w->texts.length;
    SB_TRY(cell_writer_add(&w->texts, text));
    return cell_writer_add(&w->texts, (span){"", 1});
}

static int64_t values_bytes(const frame_column *column, int64_t rows)
{
    return column->kind == ARROW_BOOL ? frame_bits_bytes(rows)
                                      : (rows + (column->kind == ARROW_STRING)) * column->width;
}

static sb_status start_column(frame_writer *w, int64_t number)
{
    const arrow_column *given = &w->table.columns[number];
    const arrow_type *unknown = arrow_type_find_unknown(given->type);
    frame_column *column = &w->columns[number];
    *column = unknown ? (frame_column){.kind = ARROW_UNKNOWN}
                      : column_of(given->type, w->table.is_list[number]);
    column->has_fields = given->has_fields;
    w->chunks[number].cells.memory = w->memory;
    SB_TRY(add_text(w, w->table.names.items[number], &column->name));
    return add_text(w, span_of(unknown ? unknown->format : ""), &column->format);
}

static sb_status start_columns(frame_writer *w, arrow_stream *stream)
{
    SB_TRY(arrow_table_describe(w->memory, stream, NULL, &w->table));
    SB_TRY(arrow_table_require_columns(&w->table));
    SB_TRY(RESERVE(w->memory, w->columns, w->table.names.count));
    SB_TRY(RESERVE(w->memory, w->chunks, w->table.names.count));
    for (int64_t i = 0; i < w->table.names.count; i++) {
        SB_TRY(start_column(w, i));
    }
    return arrow_reader_open(w->memory, &w->table, (size_list){0}, stream, false, &w->reader);
}

static inline void set_bit(uint8_t *bits, int64_t slot)
{
    bits[slot / 8] |= (uint8_t)(1 << slot % 8);
}

static inline void put_scalar(chunk *c, int64_t slot, arrow_value v)
{
    if (arrow_is_missing(v)) {
        return;
    }
    set_bit(c->validity, slot);
    if (v.type->kind != ARROW_BOOL) {
        memcpy(c->values + slot * v.type->width, arrow_place(v, 1), (size_t)v.type->width);
    } else if (arrow_bit(v, 1)) {
        set_bit((uint8_t *)c->values, slot);
    }
}

static inline sb_status put_cell(frame_writer *w, chunk *c, int64_t slot, arrow_value v,
                                 size_list path)
{
    span cell;
    SB_TRY(arrow_spell_cell(&w->spelling, &v, path, &cell));
    SB_TRY(cell_writer_add(&c->cells, cell));
    set_bit(c->validity, slot);
    memcpy(c->values + (slot + 1) * (int64_t)sizeof(int64_t), &c->cells.length, sizeof(int64_t));
    return SB_OK;
}

static sb_status copy_rows(frame_writer *w, int64_t number, range rows)
{
    const arrow_column *given = &w->table.columns[number];
    const frame_column *column = &w->columns[number];
    chunk *c = &w->chunks[number];
    SB_TRY(RESERVE(w->memory, c->values, values_bytes(column, w->block_rows + range_size(rows))));
    for (int64_t row = rows.begin; column->kind != ARROW_UNKNOWN && row < rows.end; row++) {
        size_list path;
        arrow_value v = arrow_reader_value(&w->reader, given, given->field, row, &path);
        int64_t slot = w->block_rows + row - rows.begin;
        if (column->kind == ARROW_STRING) {
            SB_TRY(put_cell(w, c, slot, v, path));
        } else {
            put_scalar(c, slot, v);
        }
    }
    return stop_check();
}

/* Leaves the chunk empty. */
static sb_status pack_chunk(frame_writer *w, int64_t number)
{
    chunk *c = &w->chunks[number];
    span values = {c->values, values_bytes(&w->columns[number], w->block_rows)};
    span validity = {(const char *)c->validity, frame_bits_bytes(w->block_rows)};
    SB_TRY(RESERVE(w->memory, w->offsets.items, w->offsets.count + 1));
    w->offsets.items[w->offsets.count++] = w->to->bytes + w->block.length;
    SB_TRY(cell_writer_add(&w->block, validity));
    SB_TRY(cell_writer_add(&w->block, values));
    SB_TRY(c->cells.length > 0 ? cell_writer_add(&w->block, (span){c->cells.text, c->cells.length})
                               : SB_OK);
    memset(c->validity, 0, sizeof c->validity);
    memset(c->values, 0, (size_t)values.length);
    c->cells.length = 0;
    return SB_OK;
}

static sb_status append_block(frame_writer *w)
{
    w->block.length = 0;
    for (int64_t i = 0; i < w->table.names.count; i++) {
        SB_TRY(pack_chunk(w, i));
    }
    w->row_count += w->block_rows;
    w->block_rows = 0;
    return file_append(w->to, w->block.text, w->block.length);
}

static sb_status append_blocks(frame_writer *w)
{
    for (;;) {
        range rows;
        SB_TRY(arrow_reader_take(&w->reader, FRAME_BLOCK_ROWS - w->block_rows, &rows));
        if (range_size(rows) == 0) {
            return w->block_rows > 0 ? append_block(w) : SB_OK;
        }
        for (int64_t i = 0; i < w->table.names.count; i++) {
            SB_TRY(copy_rows(w, i, rows));
        }
        w->block_rows += range_size(rows);
        SB_TRY(w->block_rows == FRAME_BLOCK_ROWS ? append_block(w) : SB_OK);
    }
}

static sb_status append_directory(const frame_writer *w)
{
    frame_footer footer = {w->row_count, w->table.names.count, .offsets_at = w->to->bytes};
    SB_TRY(file_append(w->to, w->offsets.items, w->offsets.count * (int64_t)sizeof(int64_t)));
    footer.columns_at = w->to->bytes;
    SB_TRY(file_append(w->to, w->columns, footer.column_count * (int64_t)sizeof *w->columns));
    footer.texts_at = w->to->bytes;
    SB_TRY(file_append(w->to, w->texts.text, w->texts.length));
    return file_append(w->to, &footer, sizeof footer);
}

sb_status frame_write(arrow_stream *stream, file *to)
{
    SCOPED_ARENA(scratch);
    cell_writer empty = {.memory = &scratch};
    frame_writer w = {&scratch, to, .texts = empty, .block = empty, .spelling = empty};
    SB_TRY(start_columns(&w, stream));
    SB_TRY(append_blocks(&w));
    return append_directory(&w);
}
