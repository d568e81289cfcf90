/* A timeline of all ranks, in the JSON of Chrome's trace events, which Perfetto opens. */
#ifndef SB_STEP_TRACE_H
#define SB_STEP_TRACE_H

#include "comm/warner.h"

typedef struct trace {
    sb_context *context;
    const char *path; /* NULL for no trace, and then nothing here does anything */
    double origin;    /* when this rank left a barrier, since nodes' clocks differ */
} trace;

/* Local. Rank 0 finds out whether the file can be written. */
sb_status trace_init(sb_context *context, const char *path, trace *t);

/* Collective. Has the context's meter record events, up to a limit, until the arena is released. */
sb_status trace_start(arena *memory, trace *t);

/* Collective. Rank 0 gathers the events and writes the file. It warns if a rank had more events
 * than it could keep.
 */
sb_status trace_finish(const trace *t, warner w);

#endif
