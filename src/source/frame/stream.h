/* A frame as a stream of Arrow record batches, which point into its memory. */
#ifndef SB_SOURCE_FRAME_STREAM_H
#define SB_SOURCE_FRAME_STREAM_H

#include "source/arrow/table.h"
#include "source/frame/layout.h"

typedef struct frame_stream {
    arrow_stream arrow; /* has only get_next, since `table` describes it */
    arrow_table table;
    frame_footer footer;
    int64_t next_row; /* the caller may move it before the first batch */
    const char *bytes;
    struct stored_array *arrays; /* for each of the table's columns */
    arrow_array **children;
} frame_stream;

/* Its columns are those that arrow_table_describe gives for `wanted`. The stream must not move. */
sb_status frame_stream_open(arena *memory, const file *f, name_list wanted, frame_stream *s);

#endif
