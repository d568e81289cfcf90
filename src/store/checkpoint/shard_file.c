/* Writes and reads a shard file, a chunk at a time. A chunk is as many whole rows as fit in
 * CHUNK_BYTES, or one, so it is checked, hashed and copied while it is in cache. */
#include "store/checkpoint/shard_file.h"

#include "base/dictionary.h"
#include "base/stop.h"

enum { CHUNK_BYTES = 1 << 20, CHUNKS_IN_A_FLUSH = 16, CHECKSUM_BYTES = sizeof(uint64_t) };

static int64_t chunk_rows(const tensor_slice *slice)
{
    return max64(CHUNK_BYTES / slice_row_bytes(slice), 1);
}

static int64_t chunk_count(const tensor_slice *slice)
{
    return divide_up(range_size(slice->rows), chunk_rows(slice));
}

/* A chunk's rows, numbered as in the whole tensor. */
static range chunk_of(const tensor_slice *slice, int64_t chunk)
{
    int64_t first = slice->rows.begin + chunk * chunk_rows(slice);
    return (range){first, min64(first + chunk_rows(slice), slice->rows.end)};
}

static int64_t count_all_chunks(const shard_file *f)
{
    int64_t count = 0;
    for (int64_t i = 0; i < f->slice_count; i++) {
        count += chunk_count(&f->slices[i]);
    }
    return count;
}

static sb_status path_of(arena *memory, const char *folder, const shard_file *f, const char **path)
{
    return arena_print(memory, path, "%s/rank-%05" PRId64 ".safetensors", folder, f->rank);
}

/* The manifest's checksum of a file covers its two ends: the header, and the list of checksums. */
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
        const tensor_slice *slice = &f->slices[i];
        tensors[i] = (tensor){NULL, slice->type, 2, range_size(slice->rows),
                              .columns = range_size(slice->columns)};
        SB_TRY(arena_print(memory, &tensors[i].name,
                           "%s[%" PRId64 ":%" PRId64 ",%" PRId64 ":%" PRId64 "]",
                           list->tensors[slice->tensor].name, slice->rows.begin, slice->rows.end,
                           slice->columns.begin, slice->columns.end));
    }
    tensors[f->slice_count] =
        (tensor){"checksums", TENSOR_I64, 1, count_all_chunks(f), .columns = 1};
    return tensor_lay_out(memory, tensors, f->slice_count + 1, NULL, header);
}

/* Every so many chunks, lets the page cache drop the bytes up to `end`. */
static void leave_behind(const file *f, int64_t chunk, int64_t end)
{
    if ((chunk + 1) % CHUNKS_IN_A_FLUSH == 0) {
        file_leave_behind(f, end);
    }
}

static sb_status write_slice(file *to, const tensor_slice *slice, const char *name,
                             uint64_t **checksums)
{
    for (int64_t chunk = 0; chunk < chunk_count(slice); chunk++) {
        range rows = chunk_of(slice, chunk);
        if (!slice_is_finite(slice, rows)) {
            return status_new(SB_ERROR_DIVERGED,
                              "\"%s\" is no longer finite; lower the learning rates", name);
        }
        span bytes = {slice_row(slice, rows.begin), range_size(rows) * slice_row_bytes(slice)};
        *(*checksums)++ = hash_span(bytes);
        SB_TRY(file_append(to, bytes.data, bytes.length));
        leave_behind(to, chunk, to->bytes);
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
    SB_TRY(RESERVE(&scratch, checksums, count_all_chunks(f)));
    SB_TRY(path_of(&scratch, folder, f, &path));
    SB_TRY(file_open(&scratch, path, FILE_CREATE, &to));
    SB_TRY(file_append(to, header.data, header.length));
    uint64_t *next = checksums;
    for (int64_t i = 0; i < list->slice_count; i++) {
        const tensor_slice *slice = &list->slices[i];
        if (!slice->is_copy) {
            SB_TRY(write_slice(to, slice, list->tensors[slice->tensor].name, &next));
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
    for (int64_t i = 0; i < list->slice_count; i++) {
        const tensor_slice *slice = &list->slices[i];
        if (!slice->is_copy) {
            f->slices[f->slice_count++] = *slice;
        }
    }
    return f->slice_count > 0 ? write_file(folder, list, f) : SB_OK;
}

/* The header is not parsed: its size is what the slices and their checksums leave of the file. */
static sb_status check_ends(arena *memory, const file *from, shard_file *f)
{
    SCOPED_ARENA(scratch);
    if (from->bytes != f->bytes) {
        return REFUSE("%s: has %" PRId64 " bytes, and should have %" PRId64, from->path,
                      from->bytes, f->bytes);
    }
    int64_t header_bytes = f->bytes;
    for (const tensor_slice *slice = f->slices;
         header_bytes > 0 && slice < f->slices + f->slice_count; slice++) {
        header_bytes -= slice_bytes(slice) + chunk_count(slice) * CHECKSUM_BYTES;
    }
    if (header_bytes <= 0 || header_bytes > TENSOR_PREFIX_BYTES + MAX_TENSOR_HEADER_BYTES) {
        return REFUSE("%s: does not have the size of its slices", from->path);
    }
    int64_t count = count_all_chunks(f);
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
    f->chunk_checksums = checksums;
    f->data_offset = header_bytes;
    return SB_OK;
}

sb_status shard_file_list_slices(arena *memory, shard_file *f, const stored_slice **slices_of)
{
    stored_slice *listed = NULL;
    int64_t offset = 0;
    int64_t chunk = 0;
    SB_TRY(RESERVE(memory, listed, f->slice_count));
    for (const tensor_slice *slice = f->slices; slice < f->slices + f->slice_count; slice++) {
        *listed = (stored_slice){f, slice, offset, chunk, slices_of[slice->tensor]};
        slices_of[slice->tensor] = listed++;
        offset += slice_bytes(slice);
        chunk += chunk_count(slice);
    }
    return SB_OK;
}

static sb_status read_chunks(const file *from, const stored_slice *stored,
                             const tensor_slice *wanted)
{
    SCOPED_ARENA(scratch);
    const tensor_slice *slice = stored->slice;
    const uint64_t *checksums = stored->file->chunk_checksums + stored->first_chunk;
    int64_t offset = stored->file->data_offset + stored->offset;
    char *buffer = NULL;
    range rows = range_overlap(slice->rows, wanted->rows);
    SB_TRY(RESERVE(&scratch, buffer, range_size(chunk_of(slice, 0)) * slice_row_bytes(slice)));
    int64_t first_chunk = (rows.begin - slice->rows.begin) / chunk_rows(slice);
    for (int64_t chunk = first_chunk; chunk_of(slice, chunk).begin < rows.end; chunk++) {
        range held = chunk_of(slice, chunk);
        int64_t start = offset + (held.begin - slice->rows.begin) * slice_row_bytes(slice);
        int64_t bytes = range_size(held) * slice_row_bytes(slice);
        SB_TRY(stop_check());
        SB_TRY(file_read(from, start, buffer, bytes));
        if (hash_span((span){buffer, bytes}) != checksums[chunk]) {
            return REFUSE("%s: bytes %" PRId64 " to %" PRId64 " do not match their checksum",
                          from->path, start, start + bytes - 1);
        }
        slice_copy_overlap(
            &(tensor_slice){slice->tensor, slice->type, held, slice->columns, .data = buffer},
            wanted);
        leave_behind(from, chunk, start + bytes);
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
    return read_chunks(from, stored, wanted);
}
