/* The tensors of one file, and the rows of them that this rank has in memory. Ranks read, write and
 * compare their own rows, so no rank ever holds a whole table that it does not own. */
#ifndef SB_FORMAT_TENSOR_SLICES_H
#define SB_FORMAT_TENSOR_SLICES_H

#include "base/draft.h"
#include "base/numbers.h"
#include "format/safetensors.h"

/* A rectangle of a tensor. */
typedef struct tensor_slice {
    int64_t tensor;   /* an index into the list's tensors */
    tensor_type type; /* the tensor's, or BF16 for F32 */
    range rows;
    range columns;
    void *data;       /* with no gaps */
    bool is_copy;     /* another slice has the same values, and is the one that is written */
    bool is_optional; /* slices_read and slices_compare pass over it if the file lacks it */
} tensor_slice;

static inline tensor_slice slice_of_all(int64_t number, const tensor *t, const void *data)
{
    return (tensor_slice){number, t->type, {0, t->rows}, {0, t->columns}, .data = (void *)data};
}

static inline int64_t slice_row_bytes(const tensor_slice *slice)
{
    return range_size(slice->columns) * tensor_type_bytes(slice->type);
}

static inline int64_t slice_bytes(const tensor_slice *slice)
{
    return range_size(slice->rows) * slice_row_bytes(slice);
}

/* `row` is a row of the tensor, not of the slice. */
static inline char *slice_row(const tensor_slice *slice, int64_t row)
{
    return (char *)slice->data + (row - slice->rows.begin) * slice_row_bytes(slice);
}

static inline char *slice_at(const tensor_slice *slice, int64_t row, int64_t column)
{
    return slice_row(slice, row) + (column - slice->columns.begin) * tensor_type_bytes(slice->type);
}

/* Whether these of its rows have no NaN or infinity. */
bool slice_is_finite(const tensor_slice *slice, range rows);

/* Copies the values that two slices of a tensor both cover, and converts their type. It does
 * nothing if `to` has no data. */
void slice_copy_overlap(const tensor_slice *from, const tensor_slice *to);

/* Zero is an empty list. */
typedef struct slice_list {
    tensor *tensors;
    int64_t tensor_count;
    tensor_slice *slices;
    int64_t slice_count;
    json_t *metadata; /* to write: an object of strings, or NULL */
} slice_list;

/* The outcome of comparing values with expected ones. */
typedef struct comparison {
    int64_t checked;
    int64_t differing;
    sb_status first_difference; /* SB_ERROR_MISMATCH, owned by the comparison */
} comparison;

sb_status slices_add_tensor(arena *memory, slice_list *list, tensor added);

/* Adds a slice of the tensor that was added last. So a list has its slices in the order of their
 * tensors. */
sb_status slices_add(arena *memory, slice_list *list, tensor_slice added);

/* Adds a tensor, and one slice that covers it. */
sb_status slices_add_whole(arena *memory, slice_list *list, tensor added, const void *data,
                           bool is_copy);

/* Fills the slices that have data from a file, which must hold every tensor in its shape, and no
 * other. Unless `checksum` is NULL, it adds this rank's share of the file's checksum to that. */
sb_status slices_read(const slice_list *list, const tensor_file *from, uint64_t *checksum);

/* Fills one slice from a tensor whose offset in the file is known. */
sb_status slice_read(const file *from, const tensor *t, const tensor_slice *slice);

/* As tensor_lay_out_aligned. */
sb_status slices_lay_out(arena *memory, const slice_list *list, span *header);

/* Lays the tensors out, and starts a file with their header. */
sb_status slices_write_header(const slice_list *list, const file *to);

/* Writes a whole file from one rank. The slices cover the tensors, in whole rows of their type. */
sb_status slices_write_into(const slice_list *list, const file *to);

/* The same into a draft, which it publishes. */
sb_status slices_write(const slice_list *list, const char *path);

/* Compares the slices with a file: reals within 1e-4 + 1e-4 |expected|, and integers exactly. A
 * difference is not a failure of this call: it is added to `outcome`. */
sb_status slices_compare(const slice_list *list, const char *path, comparison *outcome);

#endif
