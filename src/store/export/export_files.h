/* The files of an export: its weights and, if its job has a codebook, the vocabularies beside them.
 * Those of NAME.safetensors, or of any other NAME, are NAME.vocabularies.safetensors.
 *
 * Two files cannot be replaced at once, so it takes three renames:
 *   1. the new vocabularies become the *pending* file, WEIGHTS.vocabularies.CHECKSUM;
 *   2. the new weights, whose metadata has that checksum, replace the old;
 *   3. the pending file replaces the old vocabularies.
 * A reader tries the pending file of its weights first, so it finds a whole model at every moment.
 * The next writer finishes or clears away what a killed one has left. All calls are local. */
#ifndef SB_STORE_EXPORT_EXPORT_FILES_H
#define SB_STORE_EXPORT_EXPORT_FILES_H

#include "base/draft.h"
#include "data/encode/codebook.h"
#include "format/json.h"

/* Where the vocabularies lie beside any file of weights. */
sb_status vocabularies_beside(arena *memory, const char *weights, const char **path);

/* The paths that an export at `path` has or may come to have, with `path` first. They need not
 * exist. `files` starts as zero. */
sb_status export_list_files(arena *memory, const char *path, name_list *files);

/* Reads the vocabularies of the export at `path`, whose own metadata and job these are, and
 * verifies them against its checksum. Fails, with the cause, if they are missing, damaged or
 * another export's. A job that needs none gets an empty codebook. */
sb_status export_read_vocabularies(arena *memory, const char *path, const json_t *metadata,
                                   const sb_job *job, codebook *book);

typedef struct export_draft {
    draft weights; /* for the caller to fill */
    draft vocabularies;
    const char *pending;  /* NULL if it has no vocabularies */
    const char *outdated; /* vocabularies that only the replaced export needed, or NULL */
} export_draft;

/* Opens the drafts, and writes that of the vocabularies. Refuses a path at which the export would
 * share a file with another. */
sb_status export_draft_open(arena *memory, const char *path, const sb_job *job,
                            const codebook *book, export_draft *d);

/* The same for a delta, which is one file, and must not replace a whole model. */
sb_status export_draft_open_delta(arena *memory, const char *path, export_draft *d);

sb_status export_draft_publish(const export_draft *d);

#endif
