/* Reading, writing and comparing a rank's rows of a safetensors file. */
#include "format/tensor_slices.h"

#include "base/bf16.h"
#include "base/stop.h"
#include "format/row_checksum.h"

static const double TOLERANCE = 1e-4;
enum { CHUNK_VALUES = 1 << 18 };

sb_status slices_add_tensor(arena *memory, slice_list *list, tensor added)
{
    SB_TRY(RESERVE(memory, list->tensors, list->tensor_count + 1));
    list->tensors[list->tensor_count++] = added;
    return SB_OK;
}

sb_status slices_add(arena *memory, slice_list *list, tensor_slice added)
{
    SB_TRY(RESERVE(memory, list->slices, list->slice_count + 1));
    added.tensor = list->tensor_count - 1;
    list->slices[list->slice_count++] = added;
    return SB_OK;
}

sb_status slices_add_whole(arena *memory, slice_list *list, tensor added, const void *data,
                           bool is_copy)
{
    tensor_slice whole = slice_of_all(0, &added, data);
    whole.is_copy = is_copy;
    SB_TRY(slices_add_tensor(memory, list, added));
    return slices_add(memory, list, whole);
}

bool slice_is_finite(const tensor_slice *slice, range rows)
{
    const void *values = slice_row(slice, rows.begin);
    int64_t count = range_size(rows) * range_size(slice->columns);
    if (slice->type == TENSOR_BF16) {
        return bf16_are_finite(values, count);
    }
    return slice->type != TENSOR_F32 || floats_find_not_finite(values, count) < 0;
}

void slice_copy_overlap(const tensor_slice *from, const tensor_slice *to)
{
    range rows = range_overlap(from->rows, to->rows);
    range columns = range_overlap(from->columns, to->columns);
    bool has_no_gaps = range_size(columns) == range_size(from->columns) &&
                       range_size(columns) == range_size(to->columns);
    int64_t step = has_no_gaps ? range_size(rows) : 1;
    for (int64_t row = rows.begin; to->data && range_size(columns) > 0 && row < rows.end;
         row += step) {
        tensor_convert(slice_at(to, row, columns.begin), to->type,
                       slice_at(from, row, columns.begin), from->type, step * range_size(columns));
    }
}

static sb_status check_no_surplus(const slice_list *list, const tensor_file *from)
{
    SCOPED_ARENA(scratch);
    const char **names = NULL;
    SB_TRY(RESERVE(&scratch, names, list->tensor_count));
    for (int64_t i = 0; i < list->tensor_count; i++) {
        names[i] = list->tensors[i].name;
    }
    return tensor_file_allow_only(from, names, list->tensor_count);
}

/* Moves `chunk`, which starts as zero, on to the next rows of the slice, and reads them as the
 * file has them: whole, and of the tensor's type. */
static sb_status read_next_chunk(arena *memory, const file *from, const tensor *t,
                                 const tensor_slice *slice, tensor_slice *chunk)
{
    int64_t first = max64(chunk->rows.end, slice->rows.begin);
    *chunk = slice_of_all(0, t, chunk->data);
    chunk->rows =
        (range){first, min64(first + divide_up(CHUNK_VALUES, t->columns), slice->rows.end)};
    SB_TRY(arena_reserve(memory, &chunk->data, tensor_bytes(t, range_size(chunk->rows)), 1));
    return tensor_read_rows(from, t, chunk->rows.begin, range_size(chunk->rows), chunk->data);
}

static bool has_chunk_after(const tensor_slice *slice, const tensor_slice *chunk)
{
    return max64(chunk->rows.end, slice->rows.begin) < slice->rows.end;
}

static void add_to_checksum(const tensor *t, const tensor_slice *whole_rows, uint64_t *checksum)
{
    if (checksum) {
        *checksum += checksum_of_rows(t, whole_rows->rows, whole_rows->data);
    }
}

/* Adds the terms of the slice's whole rows to `checksum`, unless that is NULL. */
static sb_status read_slice(const file *from, const tensor *t, const tensor_slice *slice,
                            uint64_t *checksum)
{
    SCOPED_ARENA(scratch);
    if (slice->data && range_size(slice->columns) == t->columns && slice->type == t->type) {
        SB_TRY(tensor_read_rows(from, t, slice->rows.begin, range_size(slice->rows), slice->data));
        add_to_checksum(t, slice, checksum);
        return SB_OK;
    }
    for (tensor_slice chunk = {0}; has_chunk_after(slice, &chunk);) {
        SB_TRY(stop_check());
        SB_TRY(read_next_chunk(&scratch, from, t, slice, &chunk));
        add_to_checksum(t, &chunk, checksum);
        slice_copy_overlap(&chunk, slice);
    }
    return SB_OK;
}

sb_status slice_read(const file *from, const tensor *t, const tensor_slice *slice)
{
    return read_slice(from, t, slice, NULL);
}

/* Each row enters the checksum once: through the slice that has its first column and is no copy. */
sb_status slices_read(const slice_list *list, const tensor_file *from, uint64_t *checksum)
{
    SB_TRY(check_no_surplus(list, from));
    for (int64_t i = 0; i < list->slice_count; i++) {
        const tensor_slice *slice = &list->slices[i];
        tensor stored = list->tensors[slice->tensor];
        bool counts = slice->columns.begin == 0 && !slice->is_copy;
        if (slice->is_optional && !tensor_file_has(from, stored.name)) {
            continue;
        }
        SB_TRY(tensor_find_shaped(from, &stored));
        SB_TRY(read_slice(from->file, &stored, slice, counts ? checksum : NULL));
    }
    return SB_OK;
}

sb_status slices_lay_out(arena *memory, const slice_list *list, span *header)
{
    return tensor_lay_out_aligned(memory, list->tensors, list->tensor_count, list->metadata,
                                  header);
}

sb_status slices_write_header(const slice_list *list, const file *to)
{
    SCOPED_ARENA(scratch);
    span header;
    SB_TRY(slices_lay_out(&scratch, list, &header));
    return file_write(to, 0, header.data, header.length);
}

sb_status slices_write_into(const slice_list *list, const file *to)
{
    SB_TRY(slices_write_header(list, to));
    for (int64_t i = 0; i < list->slice_count; i++) {
        const tensor_slice *slice = &list->slices[i];
        SB_TRY(tensor_write_rows(to, &list->tensors[slice->tensor], slice->rows.begin,
                                 range_size(slice->rows), slice->data));
    }
    return SB_OK;
}

sb_status slices_write(const slice_list *list, const char *path)
{
    SCOPED_ARENA(scratch);
    draft out;
    SB_TRY(draft_open(&scratch, path, &out));
    SB_TRY(slices_write_into(list, out.file));
    return draft_publish(&out);
}

/* A 64-bit key loses digits here, so the result serves only for its message. */
static double value_at(const tensor_slice *slice, int64_t row, int64_t column)
{
    const char *at = slice_at(slice, row, column);
    if (slice->type == TENSOR_I32 || slice->type == TENSOR_I64) {
        return (double)ints_at((sb_ints){at, 1, slice->type == TENSOR_I32 ? SB_INT32 : SB_INT64},
                               0);
    }
    float value = 0;
    tensor_convert(&value, TENSOR_F32, at, slice->type, 1);
    return value;
}

static bool is_close(double got, double wanted)
{
    return isfinite(wanted) && fabs(got - wanted) <= TOLERANCE + TOLERANCE * fabs(wanted);
}

static bool is_same_row(const tensor_slice *a, const tensor_slice *b, int64_t row)
{
    return memcmp(slice_row(a, row), slice_row(b, row), (size_t)slice_row_bytes(a)) == 0;
}

static void compare_row(const char *path, const tensor *t, const tensor_slice *held,
                        const tensor_slice *stored, int64_t row, comparison *outcome)
{
    for (int64_t column = held->columns.begin; column < held->columns.end; column++) {
        double wanted = value_at(stored, row, column);
        double got = value_at(held, row, column);
        bool agrees =
            t->type == TENSOR_F32 ? is_close(got, wanted) : is_same_row(held, stored, row);
        outcome->checked++;
        outcome->differing += !agrees;
        if (!agrees && !outcome->first_difference) {
            outcome->first_difference = status_new(SB_ERROR_MISMATCH,
                                                   "%s: tensor \"%s\", row %" PRId64
                                                   ", column %" PRId64 ": expected %.7g, got %.7g",
                                                   path, t->name, row, column, wanted, got);
        }
    }
}

static sb_status compare_slice(const tensor_file *from, const tensor *t, const tensor_slice *slice,
                               comparison *outcome)
{
    SCOPED_ARENA(scratch);
    for (tensor_slice chunk = {0}; has_chunk_after(slice, &chunk);) {
        SB_TRY(read_next_chunk(&scratch, from->file, t, slice, &chunk));
        for (int64_t row = chunk.rows.begin; row < chunk.rows.end; row++) {
            compare_row(from->file->path, t, slice, &chunk, row, outcome);
        }
    }
    return SB_OK;
}

sb_status slices_compare(const slice_list *list, const char *path, comparison *outcome)
{
    SCOPED_ARENA(scratch);
    tensor_file from;
    SB_TRY(tensor_file_open(&scratch, path, &from));
    for (int64_t i = 0; i < list->slice_count; i++) {
        const tensor_slice *slice = &list->slices[i];
        tensor stored = list->tensors[slice->tensor];
        if (slice->is_optional && !tensor_file_has(&from, stored.name)) {
            continue;
        }
        SB_TRY(tensor_find_shaped(&from, &stored));
        if (!slice->is_copy) {
            SB_TRY(compare_slice(&from, &stored, slice, outcome));
        }
    }
    return SB_OK;
}
