/* Writes a job file. */
#ifndef SB_JOB_EMIT_H
#define SB_JOB_EMIT_H

#include <stdio.h>

#include "format/json.h"

/* Writes a value on one line, with no line break. Takes over the reference. False if memory ran
 * out. */
bool yaml_write_value(FILE *to, json_t *value);

/* Gives the YAML text of a job's fields, after checking that it reads back as a valid job. Takes
 * over the reference to `fields`. */
sb_status job_emit(arena *memory, json_t *fields, span *text);

#endif
