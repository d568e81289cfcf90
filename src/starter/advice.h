/* The text of a suggested job. */
#ifndef SB_STARTER_ADVICE_H
#define SB_STARTER_ADVICE_H

#include "core/json.h"
#include "starter/roles.h"

typedef struct advice {
    const file_sample *sample;
    const role *roles;   /* for each of its columns */
    json_t *data;        /* the job's data section */
    name_list unusable;  /* remarks on columns that no job can name */
    bool guessed_labels; /* which of two values is the positive one */
} advice;

/* It has read the job back, to be sure that it opens. */
sb_status advice_write(arena *memory, const advice *a, span *text);

#endif
