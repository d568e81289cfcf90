/* Holds rows out by a hash of their contents, so that a row gets the same split in any file and any
 * run. */
#ifndef SB_DATA_LOAD_CONTENT_HOLDOUT_H
#define SB_DATA_LOAD_CONTENT_HOLDOUT_H

#include "data/load/holdout_pass.h"

/* Collective. The fractions of all hashes that hold out the rule's fractions of these very rows, as
 * nearly as equal hashes allow. It takes a few passes over the cache. */
sb_status holdout_fit_fractions(const holdout_request *request, held_fractions *fitted);

/* Collective. Clears a holdout, fills it in one pass over the cache, and finishes it. */
sb_status holdout_by_content(const holdout_request *request, holdout *h);

#endif
