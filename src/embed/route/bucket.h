/* Divides the features' ids among the shards of their tables. */
#ifndef SB_EMBED_ROUTE_BUCKET_H
#define SB_EMBED_ROUTE_BUCKET_H

#include "embed/route/route.h"

/* Lists the home's parcels with their sizes, and makes room for their arrays that do not travel. */
sb_status bucket_count(arena *memory, route *r);

/* Writes the parcels into the exchange of ids, which has been laid out. */
void bucket_pack(route *r);

#endif
