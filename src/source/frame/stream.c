/* Maps a frame, and gives each of its blocks as a batch. Its offsets are trusted, since a frame is
 * sealed, and one from another process has had its digest checked. */
#include "source/frame/stream.h"

#include "base/numbers.h"

typedef struct stored_array {
    arrow_array array;
    const void *buffers[3];
    int64_t column; /* among all of the frame's */
} stored_array;

static void release_batch(arrow_array *batch)
{
    batch->release = NULL;
}

static void find_chunk(const frame_stream *s, int64_t block, int64_t rows, stored_array *a)
{
    int64_t number = block * s->footer.column_count + a->column;
    int64_t offset = 0;
    memcpy(&offset, s->bytes + s->footer.offsets_at + number * (int64_t)sizeof offset,
           sizeof offset);
    const char *values = s->bytes + offset + frame_bits_bytes(rows);
    a->buffers[0] = s->bytes + offset;
    a->buffers[1] = values;
    a->buffers[2] = values + (rows + 1) * (int64_t)sizeof offset; /* if it is a string */
    a->array = (arrow_array){.length = rows, .null_count = -1, .buffers = a->buffers};
}

static int get_next(arrow_stream *stream, arrow_array *batch)
{
    static const void *no_nulls[] = {NULL};
    frame_stream *s = stream->private_data;
    int64_t block = s->next_row / FRAME_BLOCK_ROWS;
    int64_t skipped = s->next_row % FRAME_BLOCK_ROWS;
    int64_t rows = min64(FRAME_BLOCK_ROWS, s->footer.row_count - block * FRAME_BLOCK_ROWS);
    *batch = (arrow_array){0};
    if (skipped == rows) {
        return 0;
    }
    for (int64_t i = 0; i < s->table.names.count; i++) {
        find_chunk(s, block, rows, &s->arrays[i]);
    }
    *batch = (arrow_array){.length = rows - skipped,
                           .offset = skipped,
                           .n_children = s->table.names.count,
                           .buffers = no_nulls,
                           .children = s->children,
                           .release = release_batch};
    s->next_row += batch->length;
    return 0;
}

static arrow_type type_of(const frame_column *c, const char *texts)
{
    return (arrow_type){.kind = (arrow_kind)c->kind,
                        .layout = c->kind == ARROW_STRING ? ARROW_OFFSETS : ARROW_FIXED,
                        .width = c->width,
                        .ticks = c->ticks,
                        .is_unsigned = c->is_unsigned,
                        .is_zoned = c->is_zoned,
                        .precision = (int)c->precision,
                        .scale = (int)c->scale,
                        .name = texts + c->name,
                        .format = texts + c->format};
}

static void add_column(frame_stream *s, name_list wanted, int64_t column)
{
    arrow_table *t = &s->table;
    frame_column c;
    memcpy(&c, s->bytes + s->footer.columns_at + column * (int64_t)sizeof c, sizeof c);
    arrow_type type = type_of(&c, s->bytes + s->footer.texts_at);
    if (c.has_fields && !names_hold(wanted, type.name)) {
        return;
    }
    int64_t i = t->names.count++;
    t->batch.children[t->batch.child_count++] = type;
    t->names.items[i] = span_of(type.name);
    t->is_list[i] = c.is_list;
    t->columns[i] = (arrow_column){.field = i, .type = &t->batch.children[i]};
    s->arrays[i].column = column;
    s->children[i] = &s->arrays[i].array;
}

static sb_status reserve_columns(arena *memory, frame_stream *s, int64_t count)
{
    SB_TRY(RESERVE(memory, s->table.batch.children, count));
    SB_TRY(RESERVE(memory, s->table.names.items, count));
    SB_TRY(RESERVE(memory, s->table.is_list, count));
    SB_TRY(RESERVE(memory, s->table.columns, count));
    SB_TRY(RESERVE(memory, s->arrays, count));
    return RESERVE(memory, s->children, count);
}

sb_status frame_stream_open(arena *memory, const file *f, name_list wanted, frame_stream *s)
{
    *s = (frame_stream){.arrow = {.get_next = get_next, .private_data = s},
                        .table = {memory, .batch.kind = ARROW_STRUCT}};
    SB_TRY(frame_read_footer(f, &s->footer));
    SB_TRY(file_map(memory, f, &s->bytes));
    SB_TRY(reserve_columns(memory, s, s->footer.column_count));
    for (int64_t column = 0; column < s->footer.column_count; column++) {
        add_column(s, wanted, column);
    }
    return SB_OK;
}
