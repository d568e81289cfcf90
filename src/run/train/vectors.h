/* Gives tables the starting vectors that their job names. */
#ifndef SB_RUN_TRAIN_VECTORS_H
#define SB_RUN_TRAIN_VECTORS_H

#include "comm/warner.h"
#include "data/encode/codebook.h"
#include "embed/collection.h"
#include "run/train/warm_start.h"

/* Local. Refuses files that are not there, before the slow work of reading the data. */
sb_status vectors_check(const sb_job *job);

/* Local: every rank reads the files, and keeps its own rows. Rows that a warm start has kept stay
 * as they are. `inherited` may be NULL. */
sb_status vectors_load(const sb_collection *tables, const sb_job *job, const codebook *book,
                       const warm_start *inherited, warner w);

#endif
