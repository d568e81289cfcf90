/* Writes a suggested job as YAML, with remarks. */
#ifndef SB_STARTER_JOB_TEXT_H
#define SB_STARTER_JOB_TEXT_H

#include "format/json.h"
#include "starter/roles.h"

typedef struct suggested_job {
    const file_sample *sample;
    const role *roles;   /* for each of its columns */
    name_list unusable;  /* remarks on columns that no job can name */
    json_t *data;        /* the keys of its data section */
    bool guessed_labels; /* which of two values is the positive one */
} suggested_job;

/* It reads the job back, to be sure that it opens. */
sb_status job_text_write(arena *memory, const suggested_job *job, span *text);

#endif
