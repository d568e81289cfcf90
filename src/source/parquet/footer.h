/* Reads the schema in a Parquet file's footer, and amends a copy of the footer where DuckDB would
 * go wrong:
 * - It rounds a decimal of over 38 digits to a double, which merges ids. Such a column loses its
 *   annotation, and so arrives as bytes.
 * - It cannot number the rows of a file that has a column named file_row_number. That is renamed.
 */
#ifndef SB_SOURCE_PARQUET_FOOTER_H
#define SB_SOURCE_PARQUET_FOOTER_H

#include "base/file.h"
#include "job/schema.h"
#include "source/parquet/thrift.h"

/* What every error about a file's contents starts with. */
#define PARQUET_DAMAGED "the Parquet data is cut off, damaged or of an unknown kind: "
#define PARQUET_SHORT PARQUET_DAMAGED "it has fewer rows than its footer says"

typedef struct wide_decimal {
    int64_t field;      /* at the top of the schema */
    int64_t leaf;       /* among that field's leaves, from 0 */
    const char *format; /* Arrow's, for 256 bits */
} wide_decimal;

typedef struct parquet_footer {
    thrift metadata;       /* the whole FileMetaData */
    size_list leaf_fields; /* for each leaf of the schema, its field at the top */
    name_list names;       /* of the fields at the top of the schema, as the file has them */
    int64_t stated_rows;   /* some writers leave it 0 */
    wide_decimal *decimals;
    int64_t decimal_count;
    span amended; /* a Parquet file of only the amended footer, or empty if there is no need */
} parquet_footer;

sb_status parquet_footer_read(arena *memory, const file *f, parquet_footer *footer);

#endif
