/* Writes a job file. */
#ifndef SB_JOB_EMIT_H
#define SB_JOB_EMIT_H

#include <stdio.h>

#include "format/json.h"

/* Writes a value that has no maps inside, on one line and with no line break. Takes over the
 * reference. False if memory ran out. */
bool yaml_write_value(FILE *to, json_t *value);

/* Gives the YAML text of a job's keys, which it has read back to be sure that the job opens. Takes
 * over the reference to `keys`. */
sb_status job_emit(arena *memory, json_t *keys, span *text);

#endif
