/* Finding tensors in a safetensors file. */
#ifndef SB_FORMAT_SAFETENSORS_H
#define SB_FORMAT_SAFETENSORS_H

#include "format/tensor.h"

typedef struct tensor_file {
    file *file;
    json_t *header;
    int64_t data_offset;
} tensor_file;

/* Reads the header, and checks the format version and that the tensors cover the data. */
sb_status tensor_file_open(arena *memory, const char *path, tensor_file *tensors);

bool tensor_file_has(const tensor_file *tensors, const char *name);

/* Refuses a tensor that is not one of `names`: it would be ignored, though it may be misspelt. */
sb_status tensor_file_allow_only(const tensor_file *tensors, const char *const *names,
                                 int64_t count);

/* An object of strings that the file owns, or NULL or null. */
json_t *tensor_file_all_metadata(const tensor_file *tensors);

/* The text under a metadata key, or NULL. */
const char *tensor_file_metadata(const tensor_file *tensors, const char *key);

/* Reads an entry's "dtype". False for a type that this library does not have, such as F16. */
bool tensor_type_from_json(const json_t *entry, tensor_type *type);

/* Describes an F32 tensor. Fails if it is missing, damaged, or not of these dimensions. */
sb_status tensor_find_floats(const tensor_file *tensors, const char *name, int dimensions,
                             tensor *found);

/* The same for an I32 or I64 tensor. */
sb_status tensor_find_ints(const tensor_file *tensors, const char *name, int dimensions,
                           tensor *found);

/* The same for a tensor whose name, type and dimensions are set. */
sb_status tensor_find_typed(const tensor_file *tensors, tensor *wanted);

/* The same for a tensor of any of our types, with one dimension or two. */
sb_status tensor_find_any(const tensor_file *tensors, const char *name, tensor *found);

/* Sets the offset of a tensor whose name, type and shape are known. Fails on another shape. */
sb_status tensor_find_shaped(const tensor_file *tensors, tensor *wanted);

#endif
