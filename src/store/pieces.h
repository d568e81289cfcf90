/* The tensors of one file, and the rows of them that this rank has in memory. Ranks read, write and
 * compare their own rows, so no rank ever holds a whole table that it does not own. */
#ifndef SB_STORE_PIECES_H
#define SB_STORE_PIECES_H

#include "core/draft.h"
#include "core/numbers.h"
#include "core/safetensors.h"

/* A rectangle of a tensor. */
typedef struct piece {
    int64_t tensor;   /* an index into the list's tensors */
    tensor_type type; /* the tensor's, or BF16 for F32 */
    range rows;
    range columns;
    void *data;   /* with no gaps */
    bool is_copy; /* another rank has the same, and writes or compares it */
} piece;

static inline piece piece_of_all(int64_t number, const tensor *t, const void *data)
{
    return (piece){number, t->type, {0, t->rows}, {0, t->columns}, .data = (void *)data};
}

static inline int64_t piece_row_bytes(const piece *p)
{
    return range_size(p->columns) * tensor_type_bytes(p->type);
}

/* Rows count as in the tensor. */
static inline char *piece_row(const piece *p, int64_t row)
{
    return (char *)p->data + (row - p->rows.begin) * piece_row_bytes(p);
}

static inline char *piece_at(const piece *p, int64_t row, int64_t column)
{
    return piece_row(p, row) + (column - p->columns.begin) * tensor_type_bytes(p->type);
}

/* Copies the values that both pieces of a tensor cover, and converts their type. */
void piece_copy_overlap(const piece *from, const piece *to);

/* Zero is an empty list. */
typedef struct piece_list {
    tensor *tensors;
    int64_t tensor_count;
    piece *pieces;
    int64_t piece_count;
    json_t *metadata; /* to write: an object of strings, or NULL */
} piece_list;

/* The outcome of comparing values with expected ones. */
typedef struct comparison {
    int64_t checked;
    int64_t differing;
    sb_status first_difference; /* SB_ERROR_MISMATCH, owned by the comparison */
} comparison;

sb_status pieces_add_tensor(arena *memory, piece_list *list, tensor added);

/* Makes it a piece of the tensor that was added last. */
sb_status pieces_add(arena *memory, piece_list *list, piece added);

/* Both, for a tensor that all ranks have. */
sb_status pieces_add_whole(arena *memory, piece_list *list, tensor added, const void *data,
                           bool is_copy);

/* Fills the pieces from a file, which must hold every tensor in its shape, and no other. Unless
 * `checksum` is NULL, it adds this rank's share of the rows' terms to that (see checksum.h). */
sb_status pieces_read(const piece_list *list, const tensor_file *from, uint64_t *checksum);

/* Fills one from a tensor that has been found. */
sb_status piece_read(const file *from, const tensor *t, const piece *p);

/* As tensor_lay_out_aligned. */
sb_status pieces_lay_out(arena *memory, const piece_list *list, span *header);

/* Lays the tensors out, and starts a file with their header. */
sb_status pieces_write_header(const piece_list *list, const file *to);

/* Writes the header and the pieces, which are all the tensors' rows, as the file has them. */
sb_status pieces_write_into(const piece_list *list, const file *to);

/* The same into a draft, which it publishes. */
sb_status pieces_write(const piece_list *list, const char *path);

/* Holds the pieces against a file: reals within 1e-4 + 1e-4 |expected|, and integers exactly. A
 * difference is not a failure of this call: it is added to `outcome`. */
sb_status pieces_compare(const piece_list *list, const char *path, comparison *outcome);

#endif
