/* The vocabularies of a job's tables, as one safetensors file. Words are bytes, so each table has
 * NAME.bytes, its words one after another, and NAME.offsets: row r + 1 is the word from offsets[r]
 * up to offsets[r + 1]. */
#ifndef SB_STORE_VOCABULARIES_H
#define SB_STORE_VOCABULARIES_H

#include "core/dictionary.h"
#include "job/job.h"

bool job_has_vocabularies(const sb_job *job);

/* Both have a dictionary for each table of the job. `*words` starts as NULL. */
sb_status vocabularies_write(const sb_job *job, const dictionary *words, const char *path);
sb_status vocabularies_read(arena *memory, const sb_job *job, const char *path, dictionary **words);

/* Where they lie beside a weights file: model.safetensors has model.vocabularies.safetensors. */
sb_status vocabularies_beside(arena *memory, const char *weights_path, const char **path);

#endif
