/* The warnings of a run, for its caller and its summary. Those about the data and the launch are
 * found anew on every resume. The others are lasting: its checkpoints keep them. */
#ifndef SB_RUN_TRAIN_RUN_WARNINGS_H
#define SB_RUN_TRAIN_RUN_WARNINGS_H

#include "comm/warner.h"

/* A run that is resumed again and again keeps the first so many. */
enum { MAX_LASTING_WARNINGS = 1000 };

/* Only rank 0 keeps any. A warner points to this, so it must not move. */
typedef struct run_warnings {
    arena *memory;
    warner caller;
    name_list lasting;
} run_warnings;

/* A warner that tells the caller, and keeps the warning. */
warner run_warnings_lasting(run_warnings *w, const sb_context *context);

/* Keeps those of a checkpoint, without telling the caller again. */
sb_status run_warnings_recall(run_warnings *w, name_list earlier);

#endif
