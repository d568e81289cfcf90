/* The bytes of a data file: plain, gzip or zstd. Its first bytes tell which, and not its name. */
#ifndef SB_SOURCE_STREAM_H
#define SB_SOURCE_STREAM_H

#include "base/file.h"

typedef enum source_kind { SOURCE_PLAIN, SOURCE_GZIP, SOURCE_ZSTD, SOURCE_PARQUET } source_kind;

/* Refuses the archives and compressions that it knows and cannot read. */
sb_status source_kind_of(const file *f, source_kind *found);

typedef struct stream stream;

/* The file outlives the stream, and is not Parquet. */
sb_status stream_open(arena *memory, const file *f, source_kind kind, stream **opened);

/* Gives fewer bytes than wanted only at the end. `wanted` fits an int. */
sb_status stream_read(stream *s, char *to, int64_t wanted, int64_t *got);

/* For a plain file. */
void stream_seek(stream *s, int64_t offset);

#endif
