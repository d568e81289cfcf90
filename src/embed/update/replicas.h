/* The update of data-parallel tables: one all-reduce sums the gradients of all of them, and with
 * them a mark for each touched row, since a touched row is updated even if its gradient is zero.
 * It also carries a network's dense sum, ahead of those. */
#ifndef SB_EMBED_UPDATE_REPLICAS_H
#define SB_EMBED_UPDATE_REPLICAS_H

#include "embed/collection.h"
#include "embed/update/update.h"

typedef struct replicas {
    arena *memory;       /* a transfer_arena */
    int64_t float_count; /* for each table: its gradient, and then its marks */
    int64_t most_rows;
    int64_t carried_count;
    bool ends_at_once; /* the sum overlaps no other work */
    float *own;
    float *summed;
    transfer sum;
    uint32_t *rows; /* these three list one table's touched rows */
    uint32_t *ends;
    uint32_t *terms;
} replicas;

/* Local. `all` starts as zero. */
sb_status replicas_init(arena *memory, const owner *o, replicas *all);

/* As collection_carry_sum. */
sb_status replicas_carry(replicas *all, carried_sum *carried);

/* Only training needs their buffers. */
sb_status replicas_reserve(replicas *all);

/* These three are collective if there is anything to sum, and otherwise do nothing. */
sb_status replicas_sum_begin(replicas *all, const owner *o, updater u);

/* Each of these ends the sum. The second gives the square of the gradients' norm. */
sb_status replicas_update(replicas *all, const owner *o, updater u);
sb_status replicas_square_sums(replicas *all, const owner *o, double *square);

#endif
