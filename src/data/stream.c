/* Decompression with zlib's inflate. Its gzread would be shorter, but takes a damaged member for
 * the end of the file, and so would drop the rest of the data without a word. */
#include "data/stream.h"

#include <zlib.h>

#include "core/file.h"
#include "core/numbers.h"

enum { INPUT_BYTES = 1 << 16, GZIP_WINDOW = MAX_WBITS + 16 };

struct stream {
    file *source;
    int64_t offset;
    bool is_gzip;
    bool is_inside_member;
    z_stream zlib;
    unsigned char input[INPUT_BYTES];
};

static void end_inflation(void *zlib)
{
    inflateEnd(zlib);
}

sb_status stream_open(arena *memory, const char *path, stream **opened)
{
    *opened = NULL;
    SB_TRY(RESERVE(memory, *opened, 1));
    stream *s = *opened;
    SB_TRY(file_open(memory, path, FILE_READ, &s->source));
    SB_TRY(file_read(s->source, 0, s->input, min64(s->source->bytes, 2)));
    s->is_gzip = s->input[0] == 0x1f && s->input[1] == 0x8b;
    if (inflateInit2(&s->zlib, GZIP_WINDOW) != Z_OK) {
        return status_new(SB_ERROR_MEMORY, "%s: cannot allocate a decompressor", path);
    }
    return arena_defer(memory, end_inflation, &s->zlib);
}

static sb_status read_raw(stream *s, void *to, int64_t wanted, int64_t *got)
{
    *got = min64(wanted, s->source->bytes - s->offset);
    s->offset += *got;
    return file_read(s->source, s->offset - *got, to, *got);
}

sb_status stream_read(stream *s, char *to, int64_t wanted, int64_t *got)
{
    if (!s->is_gzip) {
        return read_raw(s, to, wanted, got);
    }
    z_stream *zlib = &s->zlib;
    zlib->next_out = (unsigned char *)to;
    zlib->avail_out = (unsigned)wanted;
    while (zlib->avail_out > 0) {
        if (zlib->avail_in == 0) {
            SB_TRY(read_raw(s, s->input, INPUT_BYTES, got));
            zlib->next_in = s->input;
            zlib->avail_in = (unsigned)*got;
        }
        if (zlib->avail_in == 0 && !s->is_inside_member) {
            break;
        }
        int result = inflate(zlib, Z_NO_FLUSH);
        s->is_inside_member = result != Z_STREAM_END;
        if ((s->is_inside_member ? result : inflateReset(zlib)) != Z_OK) {
            return REFUSE("%s: the gzip data is cut off or damaged; copy the file again",
                          s->source->path);
        }
    }
    *got = wanted - zlib->avail_out;
    return SB_OK;
}
