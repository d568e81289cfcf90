/* Decompression with zlib's inflate and with libzstd. gzread would be shorter, but takes a damaged
 * member for the end of the file, and so would drop the rest of the data silently. */
#include "source/byte_stream.h"

#include <zlib.h>
#include <zstd.h>

#include "base/numbers.h"

enum { INPUT_BYTES = 1 << 16, GZIP_WINDOW = MAX_WBITS + 16, MAGIC_BYTES = 10 };

struct byte_stream {
    const file *source;
    int64_t offset;
    source_kind kind;
    bool is_inside_member; /* of gzip, or a frame of zstd: the file must not end here */
    z_stream zlib;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer unread; /* the part of `input` that is yet to be decompressed, for gzip too */
    unsigned char input[INPUT_BYTES];
};

static const struct {
    const char *magic;
    const char *unreadable; /* for the error, if files of this kind are refused */
    source_kind kind;
    int offset; /* of the magic */
} MAGICS[] = {
    {"\x1f\x8b", .kind = SOURCE_GZIP},
    {"\x28\xb5\x2f\xfd", .kind = SOURCE_ZSTD},
    {"\x2a\x4d\x18", .kind = SOURCE_ZSTD, .offset = 1}, /* any of the 16 skippable frames */
    {"PAR1\x15", .kind = SOURCE_PARQUET},
    {"PK\x03\x04", .unreadable = "a zip archive or a spreadsheet"},
    {"Obj\x01", .unreadable = "Avro"},
    {"ARROW1", .unreadable = "Feather, or Arrow's IPC format"},
    {"\xff\xff\xff\xff", .unreadable = "a stream in Arrow's IPC format"},
    {"\x04\x22\x4d\x18", .unreadable = "compressed with lz4"},
    {"\xfd\x37zXZ", .unreadable = "compressed with xz"},
    {"1AY&SY", .unreadable = "compressed with bzip2", .offset = 4}, /* after BZh and the level */
};

sb_status source_kind_of(const file *f, source_kind *found)
{
    char start[MAGIC_BYTES] = "";
    SB_TRY(file_read(f, 0, start, min64(f->bytes, MAGIC_BYTES)));
    *found = path_is_frame(f->path) ? SOURCE_FRAME : SOURCE_PLAIN;
    for (int i = 0; *found != SOURCE_FRAME && i < COUNT_OF(MAGICS); i++) {
        if (memcmp(start + MAGICS[i].offset, MAGICS[i].magic, strlen(MAGICS[i].magic)) != 0) {
            continue;
        }
        if (MAGICS[i].unreadable) {
            return REFUSE("%s: is %s; save it as Parquet, or as text, which may be compressed with "
                          "gzip or zstd",
                          f->path, MAGICS[i].unreadable);
        }
        *found = MAGICS[i].kind;
    }
    return SB_OK;
}

static void end_decompression(void *opened)
{
    byte_stream *s = opened;
    inflateEnd(&s->zlib);
    ZSTD_freeDStream(s->zstd);
}

sb_status byte_stream_open(arena *memory, const file *f, source_kind kind, byte_stream **opened)
{
    *opened = NULL;
    SB_TRY(RESERVE(memory, *opened, 1));
    byte_stream *s = *opened;
    s->source = f;
    s->kind = kind;
    SB_TRY(arena_defer(memory, end_decompression, s));
    s->zstd = kind == SOURCE_ZSTD ? ZSTD_createDStream() : NULL;
    bool is_ready = kind == SOURCE_GZIP ? inflateInit2(&s->zlib, GZIP_WINDOW) == Z_OK
                                        : kind == SOURCE_PLAIN || s->zstd;
    return is_ready ? SB_OK
                    : status_new(SB_ERROR_MEMORY, "%s: cannot allocate a decompressor", f->path);
}

void byte_stream_seek(byte_stream *s, int64_t offset)
{
    s->offset = offset;
}

int64_t byte_stream_used(const byte_stream *s)
{
    return s->offset - (int64_t)(s->unread.size - s->unread.pos);
}

static sb_status read_raw(byte_stream *s, void *to, int64_t wanted, int64_t *got)
{
    *got = min64(wanted, s->source->bytes - s->offset);
    s->offset += *got;
    return file_read(s->source, s->offset - *got, to, *got);
}

/* Tape archives and block devices pad a file with zeros. No member starts with one. */
static void skip_padding(byte_stream *s)
{
    while (s->unread.pos < s->unread.size && s->input[s->unread.pos] == 0) {
        s->unread.pos++;
    }
}

static sb_status decompress_gzip(byte_stream *s, ZSTD_outBuffer *out)
{
    z_stream *zlib = &s->zlib;
    if (!s->is_inside_member && s->input[s->unread.pos] == 0) {
        skip_padding(s);
        return SB_OK;
    }
    zlib->next_in = s->input + s->unread.pos;
    zlib->avail_in = (unsigned)(s->unread.size - s->unread.pos);
    zlib->next_out = (unsigned char *)out->dst + out->pos;
    zlib->avail_out = (unsigned)(out->size - out->pos);
    int result = inflate(zlib, Z_NO_FLUSH);
    s->unread.pos = s->unread.size - zlib->avail_in;
    out->pos = out->size - zlib->avail_out;
    s->is_inside_member = result != Z_STREAM_END;
    if (!s->is_inside_member) {
        result = inflateReset(zlib);
    }
    return result == Z_OK ? SB_OK
                          : REFUSE("the gzip data is cut off or damaged; copy the file again");
}

static sb_status decompress_zstd(byte_stream *s, ZSTD_outBuffer *out)
{
    size_t before = out->pos + s->unread.pos;
    size_t result = ZSTD_decompressStream(s->zstd, out, &s->unread);
    s->is_inside_member = result != 0;
    if (ZSTD_isError(result)) {
        return REFUSE("the zstd data is damaged, or was compressed with --long above 27 (%s); copy "
                      "or compress the file again",
                      ZSTD_getErrorName(result));
    }
    return out->pos + s->unread.pos > before
               ? SB_OK
               : REFUSE("the zstd data is cut off; copy the file again");
}

sb_status byte_stream_read(byte_stream *s, char *to, int64_t wanted, int64_t *got)
{
    if (s->kind == SOURCE_PLAIN) {
        return read_raw(s, to, wanted, got);
    }
    ZSTD_outBuffer out = {to, (size_t)wanted, 0};
    while (out.pos < out.size) {
        if (s->unread.pos == s->unread.size) {
            SB_TRY(read_raw(s, s->input, INPUT_BYTES, got));
            s->unread = (ZSTD_inBuffer){s->input, (size_t)*got, 0};
        }
        if (s->unread.size == 0 && !s->is_inside_member) {
            break;
        }
        SB_TRY(s->kind == SOURCE_GZIP ? decompress_gzip(s, &out) : decompress_zstd(s, &out));
    }
    *got = (int64_t)out.pos;
    return SB_OK;
}
