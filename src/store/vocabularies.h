/* A job's codebook, as one safetensors file. Words are bytes, so each table with a vocabulary has
 * NAME.bytes, its words one after another, and NAME.offsets: row r + 1 is the word from offsets[r]
 * up to offsets[r + 1]. Standardised inputs add dense.means and dense.scales. */
#ifndef SB_STORE_VOCABULARIES_H
#define SB_STORE_VOCABULARIES_H

#include "data/codebook.h"

/* The codebook has its words. */
sb_status vocabularies_write(const sb_job *job, const codebook *book, const char *path);
sb_status vocabularies_read(arena *memory, const sb_job *job, const char *path, codebook *book);

/* Where they lie beside a weights file: model.safetensors has model.vocabularies.safetensors. */
sb_status vocabularies_beside(arena *memory, const char *weights_path, const char **path);

#endif
