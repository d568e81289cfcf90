/* The tensors of one file, and the rows of them that this rank has in memory. Ranks read, write and
 * compare their own rows, so no rank ever holds a whole table that it does not own. */
#ifndef SB_STORE_PIECES_H
#define SB_STORE_PIECES_H

#include "core/safetensors.h"

typedef struct piece {
    int64_t tensor; /* an index into the list's tensors */
    int64_t first_row;
    sb_matrix rows;       /* with no gaps */
    bool is_copy;         /* another rank has the same rows, and writes or compares them */
    int64_t first_column; /* of a piece that is narrower than its tensor */
    uint16_t *bf16; /* the values, if `rows` has no data. Files hold them as F32 all the same. */
} piece;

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
sb_status pieces_add(arena *memory, piece_list *list, piece added);

/* Fills the pieces from a file, which must hold every tensor in its shape, and no other. */
sb_status pieces_read(const piece_list *list, const char *path);

/* Lays the tensors out and opens their file. With FILE_CREATE it writes the header, and FILE_UPDATE
 * is for a file that another rank has started from the same tensors. */
sb_status pieces_open(arena *memory, const piece_list *list, const char *path, file_mode mode,
                      file **opened);

/* Writes the pieces that are not copies. */
sb_status pieces_write_into(const piece_list *list, const file *to);

/* Both, for a rank that has all the pieces. */
sb_status pieces_write(const piece_list *list, const char *path);

/* Sets `count` values of a piece from its value number `first` on. */
void piece_store(const piece *p, int64_t first, const float *values, int64_t count);

/* Holds the pieces against a file, within 1e-4 + 1e-4 |expected|. A difference is not a failure of
 * this call: it is added to `outcome`. */
sb_status pieces_compare(const piece_list *list, const char *path, comparison *outcome);

#endif
