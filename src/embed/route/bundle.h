/* The home's part in a route of two levels. A bundle is the parcels of one feature route that go to
 * one node. It has each bag that any of them has, once: the relay adds their partial sums, and
 * sends the home one vector for each bag of the bundle. */
#ifndef SB_EMBED_ROUTE_BUNDLE_H
#define SB_EMBED_ROUTE_BUNDLE_H

#include "embed/route/route.h"

/* Groups the counted parcels, and so settles which of them have places. */
sb_status bundles_group(arena *memory, route *r);

/* Lists each bundle's bags, and writes the places of the parcels, which have been packed. */
void bundles_list_bags(const route *r);

#endif
