/* The collection's room: buffers for any lookup up to a size that all ranks know. See invariant 6
 * in lookup.h. */
#ifndef SB_EMBED_ROOM_H
#define SB_EMBED_ROOM_H

#include "embed/collection_private.h"

/* These two are local, and come before the roll call with the lookup's counts. The second gives it
 * buffers for the present room, if the first says so. Ranks may differ in that. */
bool room_is_for(const lookup *l);
sb_status room_equip(lookup *l);

/* After that roll call. It is the same on all ranks. */
bool room_holds(const lookup *l);

/* Collective. Lays out the lookup's ids. If the room does not hold it, all ranks grow that, and
 * vote. */
sb_status room_admit(lookup *l);

#endif
