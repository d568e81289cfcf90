/* Shuffles a dataset over the ranks. Each reads an equal share of a window's blocks, and sends
 * every row to the rank that will train on it, so the cache is read once in an epoch however many
 * ranks there are. */
#ifndef SB_DATA_LOAD_SHUFFLER_H
#define SB_DATA_LOAD_SHUFFLER_H

#include "comm/exchange.h"
#include "data/load/dataset.h"
#include "data/load/order.h"

/* The members up to `group_key` are set, and the rest is zero. It must not move. */
typedef struct shuffler {
    arena *memory;
    sb_context *context;
    const dataset *data;
    uint64_t seed;
    int64_t batch_size;
    int64_t group_key; /* the key of the records whose runs stay together, or -1 */

    int64_t epoch; /* these two of the window at hand */
    range window;
    part_reader *reader;
    range *ranges;      /* the rows of the window */
    record_list share;  /* this rank's slots */
    int64_t *starts;    /* of each of those, and the end */
    uint32_t *slots;    /* at each position */
    int64_t *keys;      /* with groups: of each slot */
    uint32_t *groups;   /* with groups: the first slot of each */
    uint32_t *sent;     /* this rank's slots, in the order in which they go */
    int32_t *receivers; /* the rank that each of those goes to */
    exchange sizes;
    exchange rows;
} shuffler;

/* Collective. Fills the list, which grows in the shuffler's arena, with this rank's slice of the
 * batch that starts here. Batches come in order. The ranks meet only when a window begins. */
sb_status shuffler_deal(shuffler *d, cursor at, record_list *slice);

/* What it will come to hold, beside the slice. */
int64_t shuffler_bytes(const dataset *data, int rank_count);

#endif
