/* The warnings of a run, which its caller hears and its summary lists. Those about the data and the
 * launch are found anew by every call. The others are lasting: its checkpoints keep them. */
#ifndef SB_RUN_TRAIN_RUN_WARNINGS_H
#define SB_RUN_TRAIN_RUN_WARNINGS_H

#include "comm/warner.h"

/* A run that is resumed again and again keeps the first so many. */
enum { MAX_LASTING_WARNINGS = 1000 };

/* Only rank 0's has any. It must not move. */
typedef struct run_warnings {
    arena *memory;
    warner caller;
    name_list lasting;
} run_warnings;

/* Tells the caller, and keeps the warning. */
warner run_warnings_lasting(run_warnings *w, const sb_context *context);

/* Keeps those of a checkpoint, which the caller has heard before. */
sb_status run_warnings_recall(run_warnings *w, name_list earlier);

#endif
