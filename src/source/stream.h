/* The bytes of a data file: plain, gzip or zstd. Its first bytes tell which, and not its name. */
#ifndef SB_SOURCE_STREAM_H
#define SB_SOURCE_STREAM_H

#include "core/file.h"

typedef enum packing { PACKING_PLAIN, PACKING_GZIP, PACKING_ZSTD, PACKING_PARQUET } packing;

/* Refuses the archives and compressions that it knows and cannot read. */
sb_status packing_of(const file *f, packing *found);

typedef struct stream stream;

/* The file outlives the stream, and is not Parquet. */
sb_status stream_open(arena *memory, const file *f, packing how, stream **opened);

/* Gives fewer bytes than wanted only at the end. `wanted` fits an int. */
sb_status stream_read(stream *s, char *to, int64_t wanted, int64_t *got);

/* For a plain file. */
void stream_seek(stream *s, int64_t offset);

#endif
