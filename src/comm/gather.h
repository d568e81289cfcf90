/* Brings bytes of any length from every rank to rank 0, or from one rank to all. */
#ifndef SB_COMM_GATHER_H
#define SB_COMM_GATHER_H

#include "base/text.h"
#include "comm/context.h"

/* Collective. On rank 0, `*all`, which starts as NULL, gets each rank's bytes. They are in the
 * arena, and aligned for any type. */
sb_status comm_gather_bytes(arena *memory, sb_context *context, span own, span **all);

/* Collective. Sets `*bytes` on the other ranks to a copy of the root's, in the arena. */
sb_status comm_share_bytes(arena *memory, sb_context *context, int root, span *bytes);

#endif
