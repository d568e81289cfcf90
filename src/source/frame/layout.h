/* The bytes of a frame:
 *
 *   frame_header | chunks | an offset for each chunk | frame_columns | texts | frame_footer
 *
 * The rows are cut into blocks of FRAME_BLOCK_ROWS, and a block has a chunk for each column. A
 * chunk holds the buffers of a flat Arrow array: its validity bits, and then either values of one
 * width or a large string's offsets and bytes. Strings, lists and whatever else has no fixed width
 * are stored as the cells that they are spelt as. A missing value is all zeros.
 *
 * So equal tables give equal bytes, however they were sliced, chunked or dictionary-encoded. A
 * frame never leaves its machine, and is sealed against changes once its header is written. */
#ifndef SB_SOURCE_FRAME_LAYOUT_H
#define SB_SOURCE_FRAME_LAYOUT_H

#include "base/file.h"
#include "source/arrow/types.h"

#define FRAME_MAGIC "SBFRAME1"

enum { FRAME_BLOCK_ROWS = 4096, FRAME_BITS_BYTES = FRAME_BLOCK_ROWS / 8 };

typedef struct frame_header {
    char magic[sizeof FRAME_MAGIC - 1];
    uint64_t digest; /* of all that follows */
} frame_header;

/* What arrow_type and arrow_table say of it. All members are of one width, to leave no padding. */
typedef struct frame_column {
    int64_t name; /* this and the next are where a string starts in the texts */
    int64_t format;
    int64_t kind; /* ARROW_STRING if it is stored as cells */
    int64_t width;
    int64_t ticks;
    int64_t is_unsigned;
    int64_t is_zoned;
    int64_t precision;
    int64_t scale;
    int64_t is_list;
    int64_t has_fields;
} frame_column;

typedef struct frame_footer {
    int64_t row_count;
    int64_t column_count;
    int64_t offsets_at;
    int64_t columns_at;
    int64_t texts_at;
} frame_footer;

/* The bytes of a bit for each row, in whole words. */
static inline int64_t frame_bits_bytes(int64_t rows)
{
    return (rows + 63) / 64 * 8;
}

static inline sb_status frame_read_header(const file *f, frame_header *header)
{
    return file_read(f, 0, header, sizeof *header);
}

static inline sb_status frame_read_footer(const file *f, frame_footer *footer)
{
    return file_read(f, f->bytes - (int64_t)sizeof *footer, footer, sizeof *footer);
}

#endif
