/* A block is as many whole rows as fit in BLOCK_BYTES, or one. It is checked, hashed and copied
 * while it is in cache. */
#include "store/checkpoint/shard_file.h"

#include "base/dictionary.h"

enum { BLOCK_BYTES = 1 << 20, BLOCKS_IN_A_FLUSH = 16, CHECKSUM_BYTES = sizeof(uint64_t) };

static int64_t block_rows(const tensor_slice *p)
{
    return max64(BLOCK_BYTES / slice_row_bytes(p), 1);
}

static int64_t block_count(const tensor_slice *p)
{
    return divide_up(range_size(p->rows), block_rows(p));
}

/* Its rows in the whole tensor. */
static range block_of(const tensor_slice *p, int64_t block)
{
    int64_t first = p->rows.begin + block * block_rows(p);
    return (range){first, min64(first + block_rows(p), p->rows.end)};
}

static int64_t count_all_blocks(const shard_file *f)
{
    int64_t count = 0;
    for (int64_t i = 0; i < f->slice_count; i++) {
        count += block_count(&f->slices[i]);
    }
    return count;
}

static sb_status path_of(arena *memory, const char *folder, const shard_file *f, const char **path)
{
    return arena_print(memory, path, "%s/rank-%05" PRId64 ".safetensors", folder, f->rank);
}

/* The ends of a file are its header and its list of checksums. */
static sb_status checksum_of_ends(span header, const uint64_t *checksums, int64_t count,
                                  uint64_t *checksum)
{
    SCOPED_ARENA(scratch);
    char *both = NULL;
    int64_t bytes = header.length + count * CHECKSUM_BYTES;
    SB_TRY(RESERVE(&scratch, both, bytes));
    memcpy(both, header.data, (size_t)header.length);
    memcpy(both + header.length, checksums, (size_t)count * CHECKSUM_BYTES);
    *checksum = hash_span((span){both, bytes});
    return SB_OK;
}

static sb_status lay_out(arena *memory, const slice_list *list, const shard_file *f, span *header)
{
    tensor *tensors = NULL;
    SB_TRY(RESERVE(memory, tensors, f->slice_count + 1));
    for (int64_t i = 0; i < f->slice_count; i++) {
        const tensor_slice *p = &f->slices[i];
        tensors[i] =
            (tensor){NULL, p->type, 2, range_size(p->rows), .columns = range_size(p->columns)};
        SB_TRY(arena_print(memory, &tensors[i].name,
                           "%s[%" PRId64 ":%" PRId64 ",%" PRId64 ":%" PRId64 "]",
                           list->tensors[p->tensor].name, p->rows.begin, p->rows.end,
                           p->columns.begin, p->columns.end));
    }
    tensors[f->slice_count] =
        (tensor){"checksums", TENSOR_I64, 1, count_all_blocks(f), .columns = 1};
    return tensor_lay_out(memory, tensors, f->slice_count + 1, NULL, header);
}

/* Every so many blocks, lets the page cache drop the bytes up to `end`. */
static void leave_behind(const file *f, int64_t block, int64_t end)
{
    if ((block + 1) % BLOCKS_IN_A_FLUSH == 0) {
        file_leave_behind(f, end);
    }
}

static sb_status write_slice(file *to, const tensor_slice *p, const char *name,
                             uint64_t **checksums)
{
    for (int64_t block = 0; block < block_count(p); block++) {
        range rows = block_of(p, block);
        if (!slice_is_finite(p, rows)) {
            return status_new(SB_ERROR_DIVERGED,
                              "\"%s\" is no longer finite; lower the learning rates", name);
        }
        span bytes = {slice_row(p, rows.begin), range_size(rows) * slice_row_bytes(p)};
        *(*checksums)++ = hash_span(bytes);
        SB_TRY(file_append(to, bytes.data, bytes.length));
        leave_behind(to, block, to->bytes);
    }
    return SB_OK;
}

static sb_status write_file(const char *folder, const slice_list *list, shard_file *f)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    file *to = NULL;
    uint64_t *checksums = NULL;
    span header;
    SB_TRY(lay_out(&scratch, list, f, &header));
    SB_TRY(RESERVE(&scratch, checksums, count_all_blocks(f)));
    SB_TRY(path_of(&scratch, folder, f, &path));
    SB_TRY(file_open(&scratch, path, FILE_CREATE, &to));
    SB_TRY(file_append(to, header.data, header.length));
    uint64_t *next = checksums;
    for (const tensor_slice *p = list->slices; p < list->slices + list->slice_count; p++) {
        if (!p->is_copy) {
            SB_TRY(write_slice(to, p, list->tensors[p->tensor].name, &next));
        }
    }
    SB_TRY(file_append(to, checksums, (next - checksums) * CHECKSUM_BYTES));
    f->bytes = to->bytes;
    SB_TRY(checksum_of_ends(header, checksums, next - checksums, &f->checksum));
    return file_sync(to);
}

sb_status shard_file_write(arena *memory, const char *folder, const slice_list *list, shard_file *f)
{
    SB_TRY(RESERVE(memory, f->slices, list->slice_count));
    for (const tensor_slice *p = list->slices; p < list->slices + list->slice_count; p++) {
        if (!p->is_copy) {
            f->slices[f->slice_count++] = *p;
        }
    }
    return f->slice_count > 0 ? write_file(folder, list, f) : SB_OK;
}

/* The header takes whatever the slices and their checksums leave of the file. */
static sb_status check_ends(arena *memory, const file *from, shard_file *f)
{
    SCOPED_ARENA(scratch);
    if (from->bytes != f->bytes) {
        return REFUSE("%s: has %" PRId64 " bytes, and should have %" PRId64, from->path,
                      from->bytes, f->bytes);
    }
    int64_t header_bytes = f->bytes;
    for (const tensor_slice *p = f->slices; header_bytes > 0 && p < f->slices + f->slice_count;
         p++) {
        header_bytes -= slice_bytes(p) + block_count(p) * CHECKSUM_BYTES;
    }
    if (header_bytes <= 0 || header_bytes > TENSOR_PREFIX_BYTES + MAX_TENSOR_HEADER_BYTES) {
        return REFUSE("%s: does not have the size of its slices", from->path);
    }
    int64_t count = count_all_blocks(f);
    char *header = NULL;
    uint64_t *checksums = NULL;
    uint64_t checksum = 0;
    SB_TRY(RESERVE(&scratch, header, header_bytes));
    SB_TRY(RESERVE(memory, checksums, count));
    SB_TRY(file_read(from, 0, header, header_bytes));
    SB_TRY(file_read(from, f->bytes - count * CHECKSUM_BYTES, checksums, count * CHECKSUM_BYTES));
    SB_TRY(checksum_of_ends((span){header, header_bytes}, checksums, count, &checksum));
    if (checksum != f->checksum) {
        return REFUSE("%s: its header or its list of checksums has changed", from->path);
    }
    f->block_checksums = checksums;
    f->data_offset = header_bytes;
    return SB_OK;
}

sb_status shard_file_list_slices(arena *memory, shard_file *f, const stored_slice **slices_of)
{
    stored_slice *listed = NULL;
    int64_t offset = 0;
    int64_t block = 0;
    SB_TRY(RESERVE(memory, listed, f->slice_count));
    for (const tensor_slice *p = f->slices; p < f->slices + f->slice_count; p++) {
        *listed = (stored_slice){f, p, offset, block, slices_of[p->tensor]};
        slices_of[p->tensor] = listed++;
        offset += slice_bytes(p);
        block += block_count(p);
    }
    return SB_OK;
}

static sb_status read_blocks(const file *from, const stored_slice *stored,
                             const tensor_slice *wanted)
{
    SCOPED_ARENA(scratch);
    const tensor_slice *p = stored->slice;
    const uint64_t *checksums = stored->file->block_checksums + stored->first_block;
    int64_t offset = stored->file->data_offset + stored->offset;
    char *buffer = NULL;
    range rows = range_overlap(p->rows, wanted->rows);
    SB_TRY(RESERVE(&scratch, buffer, range_size(block_of(p, 0)) * slice_row_bytes(p)));
    int64_t first_block = (rows.begin - p->rows.begin) / block_rows(p);
    for (int64_t block = first_block; block_of(p, block).begin < rows.end; block++) {
        range held = block_of(p, block);
        int64_t start = offset + (held.begin - p->rows.begin) * slice_row_bytes(p);
        int64_t bytes = range_size(held) * slice_row_bytes(p);
        SB_TRY(file_read(from, start, buffer, bytes));
        if (hash_span((span){buffer, bytes}) != checksums[block]) {
            return REFUSE("%s: bytes %" PRId64 " to %" PRId64 " do not match their checksum",
                          from->path, start, start + bytes - 1);
        }
        slice_copy_overlap(&(tensor_slice){p->tensor, p->type, held, p->columns, .data = buffer},
                           wanted);
        leave_behind(from, block, start + bytes);
    }
    return SB_OK;
}

sb_status shard_file_open(arena *memory, const char *folder, const shard_file *f, file **opened)
{
    const char *path = NULL;
    SB_TRY(path_of(memory, folder, f, &path));
    return file_open(memory, path, FILE_READ, opened);
}

sb_status shard_file_read(arena *memory, const char *folder, const stored_slice *stored,
                          const tensor_slice *wanted, int64_t *found)
{
    SCOPED_ARENA(scratch);
    int64_t count = range_size(range_overlap(stored->slice->rows, wanted->rows)) *
                    range_size(range_overlap(stored->slice->columns, wanted->columns));
    if (count == 0) {
        return SB_OK;
    }
    file *from = NULL;
    SB_TRY(shard_file_open(&scratch, folder, stored->file, &from));
    bool is_checked = stored->file->data_offset > 0;
    if (!is_checked) {
        SB_TRY(check_ends(memory, from, stored->file));
    }
    *found += count;
    return read_blocks(from, stored, wanted);
}
