/* The reader of Parquet files. */
#include "source/reader.h"

/* A part with no rows may have been written with other columns, or none. */
static sb_status open_table(const source_request *request, source *from)
{
    SCOPED_ARENA(scratch);
    parquet *p = &from->parquet;
    column_finder finder;
    SB_TRY(status_at(parquet_open(from->memory, from->file, request->columns, p), "%s",
                     request->path));
    SB_TRY(columns_locate(&scratch, request->columns, p->names, &finder));
    if (p->row_count > 0 || columns_found(&finder) == request->columns.count) {
        from->header.names = p->names;
        from->table = p->table;
        from->is_list = p->is_list;
        from->left = (range){0, p->row_count};
    }
    return SB_OK;
}

/* The rows are chosen when the first is read. */
static sb_status seek_row(source *from, bool is_exact)
{
    (void)from;
    (void)is_exact;
    return SB_OK;
}

static sb_status next_row(source *from, bool *has_row)
{
    parquet *p = &from->parquet;
    bool needs_file = from->own_columns.count > 0;
    from->line = from->next_line;
    *has_row = from->left.begin < from->left.end;
    if (!*has_row) {
        return SB_OK;
    }
    if (!from->cells) {
        SB_TRY(RESERVE(from->memory, from->cells, p->names.count));
        SB_TRY(needs_file ? parquet_select(p, from->own_columns, from->left) : SB_OK);
    }
    from->left.begin++;
    from->next_line++;
    return needs_file ? parquet_read_row(p, from->cells) : SB_OK;
}

const source_reader PARQUET_READER = {open_table, seek_row, next_row, .check_row = NULL};
