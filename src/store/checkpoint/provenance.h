/* What a checkpoint knows of its run's past, beyond how far the run had come. */
#ifndef SB_STORE_CHECKPOINT_PROVENANCE_H
#define SB_STORE_CHECKPOINT_PROVENANCE_H

#include "store/lineage_json.h"

/* All is zero for a checkpoint of format 1. */
typedef struct provenance {
    const lineage *lineage;
    const char *data_folder; /* where the job's relative paths started; NULL unless it is UTF-8 */
    size_list spared_steps;  /* checkpoints that were once the best, and are never pruned */
    name_list warnings;      /* that stay true when the run resumes */
} provenance;

/* The caller owns the reference. */
json_t *provenance_to_json(const provenance *p);

/* `from` may be NULL. The strings in `p` point into it. */
sb_status provenance_read(arena *memory, json_reader *r, const json_t *from, provenance *p);

#endif
