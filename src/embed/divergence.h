/* Keeps NaN and infinities out of the tables. All of it is local, and fails with
 * SB_ERROR_DIVERGED. */
#ifndef SB_EMBED_DIVERGENCE_H
#define SB_EMBED_DIVERGENCE_H

#include "embed/owner.h"

/* Names the first value that is not finite, in the pooled gradient or in that of a sequence. */
sb_status divergence_check_gradient(const route *r, sb_matrix gradient);

/* Whether this rank has a reason to try the update before it is made. Unless some rank has, nothing
 * can overflow. `largest` is from home_reduce, and the shards have their steps. */
bool divergence_is_possible(const owner *o, const route *r, float largest);

/* After a trial of the update. Names the first row that overflowed. */
sb_status divergence_check_trial(const owner *o);

#endif
