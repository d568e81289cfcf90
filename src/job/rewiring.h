/* Which layers of a graph cannot keep the weights that they had in another job's graph. */
#ifndef SB_JOB_REWIRING_H
#define SB_JOB_REWIRING_H

#include "job/job.h"

typedef struct rewiring {
    name_list layers;  /* as in "blocks.tower.0": their tensors' names, up to the last dot */
    name_list reasons; /* in words, one for each difference that spoils some */
} rewiring;

/* Finds the layers that both jobs have, and that now have other inputs or another role. The caller
 * compares the tensors' shapes, and the labels. `fresh_tables` names the job's tables that do not
 * keep their rows. Finds none unless both jobs have graphs. */
sb_status rewiring_find(arena *memory, const sb_job *saved, const sb_job *job,
                        const dictionary *fresh_tables, rewiring *found);

/* The name of a head's layer. That after its hidden ones is its output. */
sb_status head_layer_name(arena *memory, int64_t head, int64_t layer, const char **name);

#endif
