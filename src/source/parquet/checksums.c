/* Goes from the footer's row groups to their column chunks, and through the pages of each. The
 * numbers are the ids of fields in parquet.thrift. */
#include "source/parquet/checksums.h"

#include <zlib.h>

#include "base/numbers.h"

enum { METADATA_ROW_GROUPS = 4, GROUP_CHUNKS = 1, GROUP_ROWS = 3, CHUNK_METADATA = 3 };
enum { CHUNK_BYTES = 7, CHUNK_DATA_START = 9, CHUNK_DICTIONARY_START = 11, CHUNK_FIELD_COUNT };
enum { PAGE_BYTES = 3, PAGE_CHECKSUM = 4, PAGE_FIELD_COUNT };
enum { BUFFER_BYTES = 16 << 10 };

page_checker page_checker_start(const file *f, const parquet_footer *footer, const int64_t *places,
                                int64_t first_row)
{
    page_checker c = {f, footer, places, first_row, .groups = footer->metadata};
    if (thrift_find_field(&c.groups, &(thrift_field){0}, METADATA_ROW_GROUPS, THRIFT_LIST)) {
        c.groups_left = thrift_take_list(&c.groups).count;
    }
    return c;
}

static sb_status compute_checksum(const file *f, range bytes, uint32_t *checksum)
{
    uint8_t buffer[BUFFER_BYTES];
    *checksum = 0;
    for (; bytes.begin < bytes.end; bytes.begin += BUFFER_BYTES) {
        int64_t count = min64(range_size(bytes), BUFFER_BYTES);
        SB_TRY(file_read(f, bytes.begin, buffer, count));
        *checksum = (uint32_t)crc32(*checksum, buffer, (uInt)count);
    }
    return SB_OK;
}

/* Stops at the first page with no checksum, since a writer gives one to all or to none. */
static sb_status check_pages(const file *f, range chunk, const char *name)
{
    char buffer[BUFFER_BYTES];
    while (chunk.begin < chunk.end) {
        int64_t page[PAGE_FIELD_COUNT] = {0};
        uint32_t checksum = 0;
        thrift in = {.at = buffer, .end = buffer + min64(range_size(chunk), BUFFER_BYTES)};
        SB_TRY(file_read(f, chunk.begin, buffer, in.end - buffer));
        thrift_take_integers(&in, page, PAGE_FIELD_COUNT);
        int64_t start = chunk.begin + (in.at - buffer);
        if (in.is_damaged || page[PAGE_CHECKSUM] == 0 ||
            !range_holds((range){0, f->bytes - start}, page[PAGE_BYTES])) {
            break;
        }
        chunk.begin = start + page[PAGE_BYTES];
        SB_TRY(compute_checksum(f, (range){start, chunk.begin}, &checksum));
        if (checksum != (uint32_t)page[PAGE_CHECKSUM]) {
            return REFUSE(PARQUET_DAMAGED "in column \"%s\", the page at byte %" PRId64
                                          " fails its checksum; copy or write the file again",
                          name, start);
        }
    }
    return SB_OK;
}

/* Takes a ColumnChunk, and returns the bytes of its pages, within the file. */
static range take_chunk(thrift *in, const file *f)
{
    int64_t chunk[CHUNK_FIELD_COUNT] = {0};
    for (thrift_field found = {0}; thrift_find_field(in, &found, CHUNK_METADATA, THRIFT_STRUCT);) {
        thrift_take_integers(in, chunk, CHUNK_FIELD_COUNT);
    }
    int64_t start = chunk[CHUNK_DATA_START];
    start = chunk[CHUNK_DICTIONARY_START] > 0 ? min64(chunk[CHUNK_DICTIONARY_START], start) : start;
    return range_holds((range){0, f->bytes}, start)
               ? (range){start, start + min64(chunk[CHUNK_BYTES], f->bytes - start)}
               : (range){0, 0};
}

/* `in` is at a RowGroup. */
static sb_status check_group(const page_checker *c, thrift in)
{
    size_list leaf_fields = c->footer->leaf_fields;
    if (!thrift_find_field(&in, &(thrift_field){0}, GROUP_CHUNKS, THRIFT_LIST)) {
        return SB_OK;
    }
    int64_t count = min64(thrift_take_list(&in).count, leaf_fields.count);
    for (int64_t leaf = 0; leaf < count; leaf++) {
        range chunk = take_chunk(&in, c->file);
        int64_t top = leaf_fields.items[leaf];
        if (c->places[top] >= 0) {
            SB_TRY(check_pages(c->file, chunk, c->footer->names.items[top]));
        }
    }
    return SB_OK;
}

sb_status page_checker_advance(page_checker *c, int64_t end_row)
{
    for (; c->groups_left > 0 && c->group_row < end_row && !c->groups.is_damaged;
         c->groups_left--) {
        thrift start = c->groups;
        int64_t group[GROUP_ROWS + 1] = {0};
        thrift_take_integers(&c->groups, group, COUNT_OF(group));
        c->group_row += max64(min64(group[GROUP_ROWS], INT64_MAX - c->group_row), 0);
        if (c->group_row > c->first_row) {
            SB_TRY(check_group(c, start));
        }
    }
    return SB_OK;
}
