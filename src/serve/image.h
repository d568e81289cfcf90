/* An image is a whole export in memory: the tensors read from its file, overlaid with the rows and
 * vocabulary words that deltas have brought. Its life cycle:
 *
 *   image_start -> building (image_add, image_take_words) -> complete -> its arena is released
 *
 * 1. image_of_export and delta_apply give a complete image, which never changes and which any
 *    number of threads may read. After a failure the image may only be released.
 * 2. A delta makes a new image, which shares all unchanged storage with the old one. The storage is
 *    reference-counted, so either may be released first once the new one is complete.
 * 3. An image has at most one successor at a time, as its overlays require. */
#ifndef SB_SERVE_IMAGE_H
#define SB_SERVE_IMAGE_H

#include "store/checksum.h"
#include "store/export/words_digest.h"
#include "store/metadata.h"

typedef struct image_tensor {
    checked_tensor whole; /* its data may lack the last rows, which are then in the patch */
    overlay *patch;       /* from a row to its values, or NULL */
    size_list changed;    /* with a patch: the rows that the last delta listed */
} image_tensor;

/* The storage and the digest of one vocabulary of the codebook. */
typedef struct image_words {
    shared_arena *storage; /* of its `codes` and `words` */
    words_digest *digest;
} image_words;

typedef struct image {
    json_t *metadata;
    int64_t step;
    const sb_job *job;
    codebook codebook;
    image_words *words; /* for each table */
    image_tensor *tensors;
    int64_t count;
    dictionary names;
} image;

static inline const void *image_row(const image_tensor *t, int64_t row)
{
    const char *patched = t->patch ? overlay_find(t->patch, (uint64_t)row).data : NULL;
    return patched ? patched : t->whole.data + tensor_bytes(&t->whole.shape, row);
}

void image_copy_rows(const image_tensor *t, range rows, void *to);

/* If the file is mapped, it must outlive the image. Errors name the file. */
sb_status image_of_export(arena *memory, const checked_file *from, image *made);

/* Applies a delta to an image, which gives a new image. Refuses a result that is not, to the bit,
 * the export that the delta was made from. Both files must have been loaded, not mapped. The new
 * image may outlive `old` and `delta`. Errors name the file. */
sb_status delta_apply(arena *memory, const image *old, const checked_file *delta, image *made);

/* Starts an image: copies the metadata, and reads the step and the job from it. */
sb_status image_start(arena *memory, const json_t *metadata, const char *path, image *made);

/* Adds a tensor, and holds its storage. Refuses a name that the image has already. */
sb_status image_add(arena *memory, image *made, image_tensor added);

/* Adopts a table's whole vocabulary, which is in made->codebook and allocated in `storage`. */
sb_status image_take_words(arena *memory, image *made, int64_t table, shared_arena *storage);

/* Whether the vocabularies and the scaling match their checksum in the metadata. */
bool image_has_its_codebook(const image *made);

/* The tensor of that name, or NULL. */
const image_tensor *image_find(const image *from, const char *name);

/* Writes the image as an export, with the vocabularies beside it. */
sb_status image_save(const image *saved, const char *path);

#endif
