/* Verifies the checksums that Spark and other writers put on pages, which DuckDB ignores. It leaves
 * any other damage for DuckDB to find. */
#ifndef SB_SOURCE_PARQUET_CHECKSUMS_H
#define SB_SOURCE_PARQUET_CHECKSUMS_H

#include "source/parquet/footer.h"

typedef struct page_checker {
    const file *file;
    const parquet_footer *footer;
    const int64_t *places; /* for each field at the top: negative if it is not read */
    int64_t first_row;     /* that is read */
    thrift groups;         /* at the next row group in the footer */
    int64_t groups_left;
    int64_t group_row; /* the first row of that group */
} page_checker;

page_checker page_checker_start(const file *f, const parquet_footer *footer, const int64_t *places,
                                int64_t first_row);

/* Checks the row groups with rows before `end_row` that it has not checked yet. */
sb_status page_checker_advance(page_checker *c, int64_t end_row);

#endif
