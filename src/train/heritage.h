/* What a job can take over from another run's checkpoint, and what it cannot. */
#ifndef SB_TRAIN_HERITAGE_H
#define SB_TRAIN_HERITAGE_H

#include "dense/model.h"
#include "store/checkpoint.h"

typedef struct table_heritage {
    int64_t forebear; /* among the checkpoint's tables, or -1 if the table starts afresh */
    int64_t rows;     /* that that one has */
    bool keeps_state;
} table_heritage;

/* It lasts as long as the checkpoint. */
typedef struct heritage {
    const checkpoint *from;
    const sb_job *job;
    table_heritage *tables;
    bool keeps_dense_state;
    name_list losses; /* in words: each thing that starts afresh or is dropped */
} heritage;

/* All are local. This one reads no data and no weights. */
sb_status heritage_find(const checkpoint *c, const sb_job *job, const model *declared, heritage *h);

/* Refuses the losses, if there are any. */
sb_status heritage_require_all(const heritage *h);

/* Refuses the first difference in the inputs of what is kept, which deserves only a warning. */
sb_status heritage_check_inputs(const heritage *h);

/* Whether the checkpoint has a dense tensor of that name and shape. */
bool heritage_has(const heritage *h, tensor wanted);

/* An open codebook, with what the checkpoint's has for this job. */
sb_status heritage_codebook(arena *memory, const heritage *h, codebook *book);

/* Gives the job's tables the init_scale of their forebears, unless they state one. */
void heritage_keep_scales(const heritage *h, sb_table *tables);

#endif
