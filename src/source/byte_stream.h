/* Reads the bytes of a data file, and decompresses gzip and zstd. */
#ifndef SB_SOURCE_BYTE_STREAM_H
#define SB_SOURCE_BYTE_STREAM_H

#include "base/file.h"

/* Text is delimited or JSON Lines, and either may be compressed. */
typedef enum source_kind {
    SOURCE_PLAIN,
    SOURCE_GZIP,
    SOURCE_ZSTD,
    SOURCE_PARQUET,
    SOURCE_FRAME
} source_kind;

/* Whether it has typed columns, and counted rows. */
static inline bool source_kind_is_table(source_kind kind)
{
    return kind == SOURCE_PARQUET || kind == SOURCE_FRAME;
}

/* Detects a file's kind from its first bytes, and a frame from its name. Refuses other
 * compressions. */
sb_status source_kind_of(const file *f, source_kind *found);

typedef struct byte_stream byte_stream;

/* The file outlives the stream, and is text. */
sb_status byte_stream_open(arena *memory, const file *f, source_kind kind, byte_stream **opened);

/* Gives fewer bytes than wanted only at the end. `wanted` fits an int. */
sb_status byte_stream_read(byte_stream *s, char *to, int64_t wanted, int64_t *got);

/* How many of the file's bytes it has used. */
int64_t byte_stream_used(const byte_stream *s);

/* The file must be uncompressed. */
void byte_stream_seek(byte_stream *s, int64_t offset);

#endif
