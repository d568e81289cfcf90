/* The safetensors format: eight bytes of header length, a JSON header, then the tensors. */
#ifndef SB_CORE_SAFETENSORS_H
#define SB_CORE_SAFETENSORS_H

#include "core/file.h"
#include "core/json.h"

typedef enum tensor_type { TENSOR_F32, TENSOR_I32, TENSOR_I64 } tensor_type;

/* A vector or a matrix. A vector has one column. */
typedef struct tensor {
    const char *name;
    tensor_type type;
    int dimensions;
    int64_t rows;
    int64_t columns;
    int64_t offset; /* of its first byte in the file */
} tensor;

typedef struct tensor_file {
    file *file;
    json_t *header;
    int64_t data_offset;
} tensor_file;

static inline tensor float_vector(const char *name, int64_t rows)
{
    return (tensor){name, TENSOR_F32, .dimensions = 1, .rows = rows, .columns = 1};
}

static inline tensor float_matrix(const char *name, int64_t rows, int64_t columns)
{
    return (tensor){name, TENSOR_F32, .dimensions = 2, .rows = rows, .columns = columns};
}

/* Reads the header, and checks the format version. */
sb_status tensor_file_open(arena *memory, const char *path, tensor_file *tensors);

bool tensor_file_has(const tensor_file *tensors, const char *name);

/* Refuses a tensor that is not one of `names`: it would be ignored, though it may be misspelt. */
sb_status tensor_file_allow_only(const tensor_file *tensors, const char *const *names,
                                 int64_t count);

/* The text under a metadata key, or NULL. */
const char *tensor_file_metadata(const tensor_file *tensors, const char *key);

/* Describes an F32 tensor. Fails if it is missing, damaged, or not of these dimensions. */
sb_status tensor_find_floats(const tensor_file *tensors, const char *name, int dimensions,
                             tensor *found);

/* The same for an I32 or I64 tensor. */
sb_status tensor_find_ints(const tensor_file *tensors, const char *name, int dimensions,
                           tensor *found);

/* Sets the offset of an F32 tensor whose name and shape are known. Fails on another shape. */
sb_status tensor_find_shaped(const tensor_file *tensors, tensor *wanted);

int64_t tensor_bytes(const tensor *t, int64_t rows);
sb_status tensor_read_rows(const file *from, const tensor *t, int64_t first_row, int64_t rows,
                           void *data);
sb_status tensor_write_rows(const file *to, const tensor *t, int64_t first_row, int64_t rows,
                            const void *data);

/* Sets the tensors' offsets, and gives the bytes that start their file. `metadata` is an object of
 * strings, or NULL. Since the layout follows from the list alone, ranks can each write their rows.
 */
sb_status tensor_lay_out(arena *memory, tensor *list, int64_t count, json_t *metadata,
                         span *header);

/* As in "[90, 8]". */
short_text tensor_shape(const tensor *t);

#endif
