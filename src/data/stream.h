/* The bytes of a data file, plain or gzip. */
#ifndef SB_DATA_STREAM_H
#define SB_DATA_STREAM_H

#include "core/arena.h"

typedef struct stream stream;

sb_status stream_open(arena *memory, const char *path, stream **opened);

/* Gives fewer bytes than wanted only at the end. `wanted` fits an int. */
sb_status stream_read(stream *s, char *to, int64_t wanted, int64_t *got);

#endif
