/* Joins the stream that DuckDB makes of a Parquet file to the reader of Arrow streams. */
#include "source/parquet.h"

#include "source/arrow/reader.h"
#include "source/parquet/stream.h"

typedef struct parquet_engine {
    parquet_stream stream;
    arrow_table table;
    arrow_reader reader;
} parquet_engine;

bool parquet_is_readable(void)
{
    return !status_failed(duckdb_load());
}

sb_status parquet_open(arena *memory, const file *f, name_list wanted, parquet *p)
{
    parquet_footer footer;
    *p = (parquet){.memory = memory};
    SB_TRY(duckdb_load());
    SB_TRY(parquet_footer_read(memory, f, &footer));
    if (footer.names.count == 0) {
        return SB_OK;
    }
    SB_TRY(RESERVE(memory, p->engine, 1));
    parquet_engine *e = p->engine;
    SB_TRY(parquet_stream_open(memory, f, footer, &e->stream));
    SB_TRY(arrow_table_describe(memory, &e->stream.arrow, &wanted, &e->table));
    p->table = &e->table;
    p->names = e->table.names;
    p->is_list = e->table.is_list;
    p->row_count = e->stream.row_count;
    return SB_OK;
}

sb_status parquet_select(const parquet *p, size_list columns, range rows)
{
    parquet_engine *e = p->engine;
    SB_TRY(arrow_reader_open(p->memory, &e->table, columns, &e->stream.arrow, true, &e->reader));
    return parquet_stream_select(&e->stream, e->reader.fields, rows);
}

sb_status parquet_read_row(const parquet *p, span *cells)
{
    bool has_row = false;
    SB_TRY(arrow_reader_next(&p->engine->reader, cells, &has_row));
    return has_row ? SB_OK : REFUSE(PARQUET_SHORT);
}
