/* What an export, a delta or a saved collection says of itself in its safetensors metadata. */
#ifndef SB_STORE_METADATA_H
#define SB_STORE_METADATA_H

#include "data/encode/codebook.h"
#include "format/json.h"
#include "format/version.h"

/* The keys that tell the three apart are in format/version.h. A saved collection has a step only
 * with its state, and then a seed. */
#define STEP_METADATA "step"
#define SEED_METADATA "seed"

/* All three have this, but for a saved collection of version 1. */
#define CHECKSUM_METADATA "checksum"
#define LINEAGE_METADATA "lineage" /* of an export, unless rows were held out by position */

/* Exports and deltas add this. */
#define HASH_METADATA "hash"

/* A delta adds these too, which describe the export that applying it gives. */
#define ROWS_METADATA "rows"
#define RESULT_METADATA "result_checksum"

/* The metadata of a whole export, with a checksum that is yet to be set. */
sb_status metadata_of_export(arena *memory, const sb_job *job, const codebook *book, int64_t step,
                             json_t **metadata);

/* Refuses an export whose ids were hashed otherwise than this library hashes them. */
sb_status metadata_check_hash(const json_t *metadata);

/* Takes over the reference to `value`. */
sb_status metadata_set(json_t *metadata, const char *key, json_t *value);

/* The same for a document, which becomes text. */
sb_status metadata_set_json(json_t *metadata, const char *key, json_t *document);

sb_status metadata_set_step(json_t *metadata, const char *key, int64_t step);
sb_status metadata_step(const json_t *metadata, const char *key, int64_t *step);
bool metadata_has_checksum(const json_t *metadata, const char *key, uint64_t checksum);

#endif
