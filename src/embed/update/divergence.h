/* Keeps NaN and infinities out of the tables. All of it is local, and fails with
 * SB_ERROR_DIVERGED. */
#ifndef SB_EMBED_UPDATE_DIVERGENCE_H
#define SB_EMBED_UPDATE_DIVERGENCE_H

#include "embed/owner.h"

/* Names the first value that is not finite, in `gradient` or in the gradients that the route owns.
 */
sb_status divergence_check_gradient(const route *r, sb_matrix gradient);

/* A bound on what the route's gradients add to any row. `largest` is from home_reduce. */
double divergence_bound(const route *r, float largest);

/* Whether this rank has a reason to try the update before it is made. Unless some rank has, nothing
 * can overflow. `bound` is the sum over the step's routes, and the shards have their steps. */
bool divergence_is_possible(const owner *o, const table_set *tables, double bound);

/* After a trial of the update. Names the first row that overflowed. */
sb_status divergence_check_trial(const owner *o);

#endif
