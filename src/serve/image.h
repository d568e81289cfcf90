/* The contents of a whole export: a mapped file, and over it the rows that deltas have replaced. An
 * image never changes; a delta makes another. */
#ifndef SB_SERVE_IMAGE_H
#define SB_SERVE_IMAGE_H

#include "store/checksum.h"
#include "store/metadata.h"

typedef struct image_tensor {
    checked_tensor whole; /* its data has only the rows that the mapped file has */
    hash_index patched;   /* by patch_hash */
    char *patch;
} image_tensor;

typedef struct image {
    json_t *metadata;
    int64_t step;
    const sb_job *job;
    codebook codebook;
    image_tensor *tensors;
    int64_t count;
    dictionary names;
} image;

static inline uint64_t patch_hash(int64_t row)
{
    return random_bits(0, (uint64_t)row);
}

static inline const void *image_row(const image_tensor *t, int64_t row)
{
    int64_t place = hash_index_find(&t->patched, patch_hash(row));
    return place < 0 ? t->whole.data + tensor_bytes(&t->whole.shape, row)
                     : t->patch + tensor_bytes(&t->whole.shape, place);
}

/* The mapping must outlive the image. Errors name the file. */
sb_status image_of_export(arena *memory, const checked_file *from, image *made);

/* These three make one. The first copies the metadata, and reads the step and the job from it. The
 * last says whether the codebook matches its checksum there. */
sb_status image_start(arena *memory, const json_t *metadata, const char *path, image *made);
sb_status image_add(arena *memory, image *made, image_tensor added);
sb_status image_check_codebook(const image *made, bool *is_right);

/* A tensor, or NULL. */
const image_tensor *image_find(const image *from, const char *name);

/* Writes it as an export, with the vocabularies beside it. */
sb_status image_save(const image *saved, const char *path);

#endif
