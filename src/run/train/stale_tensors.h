/* The dense tensors that must not keep a checkpoint's weights, even if their shapes are the same,
 * since what they read or predict has changed. */
#ifndef SB_RUN_TRAIN_STALE_TENSORS_H
#define SB_RUN_TRAIN_STALE_TENSORS_H

#include "job/job.h"

/* Both dictionaries hold tensors' names, whole or up to their last dot. */
typedef struct stale_tensors {
    dictionary stale;
    dictionary cleared;
    name_list reasons; /* in words */
} stale_tensors;

/* `fresh_tables` names the job's tables that do not keep their rows. */
sb_status stale_tensors_find(arena *memory, const sb_job *saved, const sb_job *job,
                             const dictionary *fresh_tables, stale_tensors *found);

bool tensor_is_stale(const stale_tensors *found, const char *name);

/* Whether a stale tensor starts at zero. An output layer does if its label has changed: on inputs
 * that are trained, random weights would start far from neutral, and as likely wrong as right. */
bool tensor_is_cleared(const stale_tensors *found, const char *name);

#endif
