/* What an export or a delta says of itself in its metadata, and how it is checked. A checksum is a
 * sum with a term for each row of each tensor and for each entry of the metadata, so ranks can add
 * theirs up, and a delta can be checked without reading the rows that it leaves alone. */
#ifndef SB_STORE_CONTRACT_H
#define SB_STORE_CONTRACT_H

#include "core/safetensors.h"
#include "data/codebook.h"

#define JOB_METADATA "job" /* a saved collection has this one too */
#define STEP_METADATA "step"
#define HASH_METADATA "hash"
#define VOCABULARIES_METADATA "vocabularies_checksum"
#define CHECKSUM_METADATA "checksum"

/* A delta adds these: the step that it starts from, and what it leads to. */
#define SINCE_METADATA "since"
#define ROWS_METADATA "rows"
#define RESULT_METADATA "result_checksum"

/* The metadata of a whole export, with a checksum that is yet to be set. */
sb_status contract_describe(arena *memory, const sb_job *job, const codebook *book, int64_t step,
                            json_t **metadata);

/* Refuses a hash that is not this library's. */
sb_status contract_check_hash(const json_t *metadata);

uint64_t checksum_of_rows(const tensor *t, int64_t first_row, int64_t count, const void *data);
uint64_t checksum_of_metadata(json_t *metadata);

/* Takes over the reference to `value`. */
sb_status metadata_set(json_t *metadata, const char *key, json_t *value);

/* The same for a document, which becomes text. */
sb_status metadata_set_json(json_t *metadata, const char *key, json_t *document);

sb_status metadata_step(const json_t *metadata, const char *key, int64_t *step);
bool metadata_has_checksum(const json_t *metadata, const char *key, uint64_t checksum);

typedef struct checked_tensor {
    tensor shape;
    const char *data;
    uint64_t checksum;
} checked_tensor;

typedef struct checked_file {
    tensor_file opened;
    json_t *metadata;
    checked_tensor *tensors; /* in the file's order */
    int64_t count;
    dictionary names;
} checked_file;

/* Maps an export or a delta, and holds all of it against its checksum. */
sb_status checked_file_open(arena *memory, const char *path, checked_file *f);

#endif
