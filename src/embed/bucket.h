/* Divides a key's ids among the shards of a table. */
#ifndef SB_EMBED_BUCKET_H
#define SB_EMBED_BUCKET_H

#include "embed/route.h"

/* Sets the bag_count and id_count of the fan's parcels. */
void bucket_count(const fan *f);

/* Fills the parcels, once they have their place. */
void bucket_pack(const route *r, const fan *f);

#endif
