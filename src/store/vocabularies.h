/* A job's codebook, as one safetensors file. Words are bytes, so each table with a vocabulary has
 * NAME.bytes, its words one after another, and NAME.offsets: row r + 1 is the word from offsets[r]
 * up to offsets[r + 1]. scaling_tensors.h adds the rest. */
#ifndef SB_STORE_VOCABULARIES_H
#define SB_STORE_VOCABULARIES_H

#include "data/encode/codebook.h"
#include "format/tensor_slices.h"

/* These three need a codebook that has its words. The first adds its tensors to a list. */
sb_status vocabularies_list(arena *memory, const sb_job *job, const codebook *book,
                            slice_list *list);
sb_status vocabularies_write(const sb_job *job, const codebook *book, const char *path);
sb_status vocabularies_checksum(const sb_job *job, const codebook *book, uint64_t *checksum);

/* Both give a closed codebook, which takes no new words. */
sb_status vocabularies_take(arena *memory, const sb_job *job, const tensor_file *from,
                            codebook *book);
sb_status vocabularies_read(arena *memory, const sb_job *job, const char *path, codebook *book);

#endif
