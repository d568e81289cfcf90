/* A sweep reads the caller's gradient once and in order, and writes straight into the parcels.
 * Memory delivers that about twice as fast as a pass down each feature's columns. The sums have the
 * same bits either way, since both add a bag's samples in their order. */
#ifndef SB_EMBED_ROUTE_SWEEP_H
#define SB_EMBED_ROUTE_SWEEP_H

#include "embed/route/route.h"

/* Whether a sweep would include the feature. */
bool sweep_includes(const feature_route *f);

/* Whether a sweep is faster than passes of their own for those features. */
bool sweep_pays(const route *r);

/* Fills those features' parcels. The sums of a feature with an inverse index are yet to be scaled.
 * `features` has an item for each feature route. Returns the largest magnitude that it wrote. */
float sweep_run(const route *r, swept_feature *features, sb_matrix gradient);

#endif
