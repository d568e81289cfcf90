/* parquet-cells FILE [FIRST_ROW END_ROW]: prints a Parquet file's names and cells, with commas
 * between cells and bars between items. The name of a list ends in []. */
#include <stdio.h>
#include <stdlib.h>

#include "source/parquet.h"

static void print_row(const parquet *p, const span *cells, bool is_header)
{
    for (int64_t column = 0; column < p->names.count; column++) {
        for (int64_t i = 0; i < cells[column].length; i++) {
            char byte = cells[column].data[i];
            putchar(byte == TYPED_LIST_SEPARATOR[0] ? '|' : byte);
        }
        fputs(is_header && p->is_list[column] ? "[]" : "", stdout);
        putchar(column + 1 < p->names.count ? ',' : '\n');
    }
}

static sb_status print_file(int argc, char **argv)
{
    SCOPED_ARENA(memory);
    file *f = NULL;
    parquet p;
    size_list all = {0};
    span *cells = NULL;
    SB_TRY(file_open(&memory, argv[1], FILE_READ, &f));
    SB_TRY(parquet_open(&memory, f, (name_list){0}, &p));
    SB_TRY(RESERVE(&memory, all.items, p.names.count));
    SB_TRY(RESERVE(&memory, cells, p.names.count));
    for (; all.count < p.names.count; all.count++) {
        all.items[all.count] = all.count;
    }
    range rows = argc > 3 ? (range){strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10)}
                          : (range){0, p.row_count};
    print_row(&p, p.names.items, true);
    SB_TRY(range_size(rows) > 0 ? parquet_select(&p, all, rows) : SB_OK);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        SB_TRY(parquet_read_row(&p, cells));
        print_row(&p, cells, false);
    }
    return SB_OK;
}

int main(int argc, char **argv)
{
    sb_status status = argc > 1 ? print_file(argc, argv) : REFUSE("name a file");
    if (status) {
        fprintf(stderr, "%s\n", sb_status_message(status));
    }
    return status_failed(status) ? 2 : 0;
}
