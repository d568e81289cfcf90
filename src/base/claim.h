/* A job's claim to be the one that writes a path. It is the small file PATH.partial, which the job
 * keeps locked, and which holds the random tag in the name of the job's draft. If a file that is no
 * claim has that name, the claim is PATH.partial.partial.
 *
 * A claim that is locked refuses the next job. Any other is a killed job's, and the next job
 * removes it and its draft. Where locks are missing or hold only within a node, that also happens
 * to a live job, which then has nothing to publish. So locks only decide which of two jobs fails:
 * the two never write into one file. */
#ifndef SB_BASE_CLAIM_H
#define SB_BASE_CLAIM_H

#include "base/file.h"

typedef struct claim {
    const char *target;
    const char *draft_path; /* beside the target, and this job's alone */
    file *file;
} claim;

/* The file that a claim on `target` would replace. */
sb_status claim_path(arena *memory, const char *target, const char **path);

/* Creates its file with `mode`, less the umask. Releasing the arena removes that and the draft. */
sb_status claim_take(arena *memory, const char *target, mode_t mode, claim **taken);

/* Fails if another job has taken the claim over. */
sb_status claim_check(const claim *c);

#endif
