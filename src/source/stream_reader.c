/* The readers of Arrow streams that have all of their columns: a frame's, and a caller's. */
#include "source/frame/stream.h"
#include "source/reader.h"

static sb_status take_table(const source_request *request, const arrow_table *table, int64_t rows,
                            source *from)
{
    from->table = table;
    from->header.names = table->names;
    from->is_list = table->is_list;
    from->left = (range){0, rows};
    SB_TRY(RESERVE(from->memory, from->header.is_unreadable, table->names.count));
    for (int64_t i = 0; i < table->names.count; i++) {
        from->header.is_unreadable[i] = arrow_type_find_unknown(table->columns[i].type) != NULL;
    }
    return status_at(arrow_table_require_columns(table), "%s", request->path);
}

static sb_status open_frame(const source_request *request, source *from)
{
    SB_TRY(RESERVE(from->memory, from->frame, 1));
    frame_stream *s = from->frame;
    SB_TRY(frame_stream_open(from->memory, from->file, request->columns, s));
    from->stream = &s->arrow;
    return take_table(request, &s->table, s->footer.row_count, from);
}

static sb_status open_stream(const source_request *request, source *from)
{
    arrow_table *table = NULL;
    SB_TRY(RESERVE(from->memory, table, 1));
    SB_TRY(status_at(arrow_table_describe(from->memory, from->stream, &request->columns, table),
                     "%s", request->path));
    return take_table(request, table, INT64_MAX, from);
}

static sb_status seek_row(source *from, bool is_exact)
{
    (void)is_exact;
    from->frame->next_row = from->left.begin;
    return SB_OK;
}

static sb_status next_row(source *from, bool *has_row)
{
    from->line = from->next_line;
    if (from->left.begin >= from->left.end) {
        return SB_OK;
    }
    if (!from->cells) {
        SB_TRY(RESERVE(from->memory, from->cells, from->table->names.count));
        SB_TRY(arrow_reader_open(from->memory, from->table, from->own_columns, from->stream, false,
                                 &from->batches));
    }
    SB_TRY(arrow_reader_next(&from->batches, from->skips_row ? NULL : from->cells, has_row));
    from->left.begin += *has_row;
    from->next_line += *has_row;
    return SB_OK;
}

const source_reader FRAME_READER = {open_frame, seek_row, next_row, .check_row = NULL};
const source_reader STREAM_READER = {open_stream, .next = next_row};
