/* Tensors as the safetensors format lays them out: eight bytes of header length, a JSON header,
 * and then the tensors. */
#ifndef SB_FORMAT_TENSOR_H
#define SB_FORMAT_TENSOR_H

#include "base/file.h"
#include "format/json.h"
#include "format/version.h"

enum { TENSOR_PREFIX_BYTES = 8, MAX_TENSOR_HEADER_BYTES = 100000000 };
#define TENSOR_METADATA "__metadata__"

typedef enum tensor_type {
    TENSOR_F32,
    TENSOR_I32,
    TENSOR_I64,
    TENSOR_BF16,
    TENSOR_U8,
    TENSOR_I8,
    TENSOR_F64
} tensor_type;
extern const char *const TENSOR_TYPE_NAMES[]; /* ends in NULL */

/* A vector or a matrix. A vector has one column. */
typedef struct tensor {
    const char *name;
    tensor_type type;
    int dimensions;
    int64_t rows;
    int64_t columns;
    int64_t offset; /* of its first byte in the file */
} tensor;

static inline tensor float_vector(const char *name, int64_t rows)
{
    return (tensor){name, TENSOR_F32, .dimensions = 1, .rows = rows, .columns = 1};
}

static inline tensor float_matrix(const char *name, int64_t rows, int64_t columns)
{
    return (tensor){name, TENSOR_F32, .dimensions = 2, .rows = rows, .columns = columns};
}

/* A vector if it has one column. */
static inline tensor float_columns(const char *name, int64_t rows, int64_t columns)
{
    return columns == 1 ? float_vector(name, rows) : float_matrix(name, rows, columns);
}

static inline int64_t tensor_type_bytes(tensor_type type)
{
    const int64_t bytes[] = {
        [TENSOR_F32] = 4, [TENSOR_I32] = 4, [TENSOR_I64] = 8, [TENSOR_BF16] = 2,
        [TENSOR_U8] = 1,  [TENSOR_I8] = 1,  [TENSOR_F64] = 8};
    return bytes[type];
}

/* The type of a tensor whose slices may be held as `type`. */
static inline tensor_type tensor_type_widened(tensor_type type)
{
    return type == TENSOR_BF16 ? TENSOR_F32 : type;
}

int64_t tensor_bytes(const tensor *t, int64_t rows);

/* Copies values of one type, or converts between F32 and BF16, rounding to the nearest. */
void tensor_convert(void *to, tensor_type to_type, const void *from, tensor_type from_type,
                    int64_t count);

sb_status tensor_read_rows(const file *from, const tensor *t, int64_t first_row, int64_t rows,
                           void *data);
sb_status tensor_write_rows(const file *to, const tensor *t, int64_t first_row, int64_t rows,
                            const void *data);

/* The current version of the format that a file with this metadata has. */
int tensor_format_version(const json_t *metadata);

/* Sets the tensors' offsets, in the order of the list, and gives the bytes that start their file.
 * `metadata` is an object of strings, or NULL; it gets the current version unless it states one.
 * Since the layout follows from the list alone, ranks can each write their rows. */
sb_status tensor_lay_out(arena *memory, tensor *list, int64_t count, json_t *metadata,
                         span *header);

/* The same with wider types first. The format allows no gaps, so this is what aligns each tensor
 * for a reader that maps the file. */
sb_status tensor_lay_out_aligned(arena *memory, tensor *list, int64_t count, json_t *metadata,
                                 span *header);

/* The caller owns the reference. */
json_t *tensor_shape_to_json(const tensor *t);

/* As in "[90, 8]". */
short_text tensor_shape(const tensor *t);

#endif
