/* Gives all ranks the bytes of all ranks, in one copy for each node. */
#ifndef SB_COMM_NODE_COPY_H
#define SB_COMM_NODE_COPY_H

#include "base/text.h"
#include "comm/context.h"

/* Collective. `*all` gets each rank's bytes in the ranks' order, and starts on a page. It is a
 * mapped file of $TMPDIR, which is in no folder, and lasts as long as the arena. */
sb_status comm_copy_to_nodes(arena *memory, sb_context *context, span own, span *all);

#endif
