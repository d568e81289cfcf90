/* The contents of a whole export: what was read from its file, and over that the rows and words
 * that deltas have brought. An image never changes. A delta makes another, which shares with it all
 * that the delta leaves alone, and may outlive it. */
#ifndef SB_SERVE_IMAGE_H
#define SB_SERVE_IMAGE_H

#include "store/checksum.h"
#include "store/export/words_digest.h"
#include "store/metadata.h"

typedef struct image_tensor {
    checked_tensor whole; /* its data may lack rows at the end, which the patch then has */
    overlay *patch;       /* from a row to its values, or NULL */
    size_list changed;    /* with a patch: the rows that the last delta listed */
} image_tensor;

/* What goes with a vocabulary of the codebook. */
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

/* These four make one. The first copies the metadata, and reads the step and the job from it. */
sb_status image_start(arena *memory, const json_t *metadata, const char *path, image *made);
sb_status image_add(arena *memory, image *made, image_tensor added);

/* Takes a table's vocabulary whole from the codebook, which `storage` holds. */
sb_status image_take_words(arena *memory, image *made, int64_t table, shared_arena *storage);

/* Whether the vocabularies and the scaling match their checksum in the metadata. */
bool image_has_its_codebook(const image *made);

/* A tensor, or NULL. */
const image_tensor *image_find(const image *from, const char *name);

/* Writes it as an export, with the vocabularies beside it. */
sb_status image_save(const image *saved, const char *path);

#endif
