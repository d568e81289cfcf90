/* The formats that the library writes, each with a version of its own. A writer states the current
 * version, and a reader accepts every version from 1 up to that. */
#ifndef SB_FORMAT_VERSION_H
#define SB_FORMAT_VERSION_H

#include "base/status.h"

enum {
    JOB_VERSION = 1,
    PLAN_VERSION = 1,
    PROFILE_VERSION = 2,
    TRACE_VERSION = 1,
    SUMMARY_VERSION = 1,
    METRICS_VERSION = 1,
    ASSESSMENT_VERSION = 1,
    CACHE_VERSION = 4,
    CHECKPOINT_VERSION = 2,
    COLLECTION_CHECKPOINT_VERSION = 1,
    EXPORT_VERSION = 4,
    DELTA_VERSION = 4,
    SAVED_COLLECTION_VERSION = 2,
    TENSORS_VERSION = 1 /* other safetensors files: batches, weights, vocabularies and shards */
};

/* A safetensors file's format is told by the first of these keys that its metadata has. */
#define SINCE_METADATA "since"                        /* a delta */
#define VOCABULARIES_METADATA "vocabularies_checksum" /* an export */
#define JOB_METADATA "job"                            /* a saved collection */

/* The key under which a file states its version. */
#define VERSION_KEY "format_version"

/* Refuses a file that states a version which this release cannot read. */
sb_status format_check_version(const char *path, int64_t stated, int current);

#endif
