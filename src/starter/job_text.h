/* Writes a suggested job as YAML, with comments. */
#ifndef SB_STARTER_JOB_TEXT_H
#define SB_STARTER_JOB_TEXT_H

#include "starter/role.h"

typedef struct suggested_job {
    const evidence *evidence;
    data_facts facts;
    name_list unusable; /* remarks on columns that no job can name */
    json_t *data;       /* the fields of the data section */
} suggested_job;

/* Also parses the text, so that it never returns an invalid job. */
sb_status job_text_write(arena *memory, const suggested_job *job, span *text);

#endif
