/* A claim makes one job the only writer of a path. It is the small file PATH.partial, which the job
 * keeps locked. It holds a random tag, and the job's draft is PATH.partial-TAG. If a file that is
 * no claim has the name PATH.partial, the claim is PATH.partial.partial.
 *
 *   none --claim_take--> held --the arena is released--> none
 *                          |
 *                          +--its lock is gone--> stale --another claim_take--> removed
 *
 *   1. A job writes only into a claim that it has created, and into that claim's draft.
 *   2. A locked claim makes the next claim_take fail.
 *   3. An unlocked claim is a killed job's. The next job removes it and its draft.
 *
 * Where locks are missing, or hold only within a node, 3 can also hit a live job, whose claim_check
 * then fails. So locks only decide which of two jobs fails: by 1, the two never write into one
 * file. */
#ifndef SB_BASE_CLAIM_H
#define SB_BASE_CLAIM_H

#include "base/file.h"

typedef struct claim {
    const char *target;
    const char *draft_path; /* beside the target; no other job has this name */
    file *file;
} claim;

/* The file that a claim on `target` would replace. */
sb_status claim_path(arena *memory, const char *target, const char **path);

/* Creates the claim's file with `mode`, less the umask. Releasing the arena removes that file and
 * the draft. */
sb_status claim_take(arena *memory, const char *target, mode_t mode, claim **taken);

/* Fails if another job has taken the claim over. */
sb_status claim_check(const claim *c);

#endif
