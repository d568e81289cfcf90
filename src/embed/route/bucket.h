/* Divides a feature's ids among the shards of a table. */
#ifndef SB_EMBED_ROUTE_BUCKET_H
#define SB_EMBED_ROUTE_BUCKET_H

#include "embed/route/route.h"

/* Sets the bag_count and id_count of the feature's parcels. */
void bucket_count(const feature_route *f);

/* Fills the parcels, once their buffers are laid out. */
void bucket_pack(const feature_route *f);

#endif
