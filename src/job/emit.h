/* Writes a job file. */
#ifndef SB_JOB_EMIT_H
#define SB_JOB_EMIT_H

#include "core/json.h"

/* Gives the YAML text of a job's keys, which it has read back to be sure that the job opens. Takes
 * over the reference to `keys`. */
sb_status job_emit(arena *memory, json_t *keys, span *text);

#endif
