/* Shuffles a dataset over the ranks. Each reads an equal share of a window's blocks, and sends
 * every row to the rank that will train on it, so the cache is read once in an epoch however many
 * ranks there are. */
#ifndef SB_DATA_LOAD_SHUFFLER_H
#define SB_DATA_LOAD_SHUFFLER_H

#include "comm/agreement.h"
#include "comm/exchange.h"
#include "data/load/dataset.h"
#include "data/load/order.h"

/* Made by corpus_shuffler. It must not move once it has been used. */
typedef struct shuffler {
    arena *memory;
    sb_context *context;
    const dataset *data;
    uint64_t seed;
    int64_t batch_size;
    int64_t aside_bytes; /* of a record, which do not count in the size of a window */
    int64_t group_key;   /* which record key keeps runs of rows together, or -1 */

    int64_t epoch; /* this and the next name the window that is loaded */
    range window;
    part_reader *reader;
    range *ranges;      /* the rows of the window */
    record_list share;  /* the records of the slots that this rank reads */
    int64_t *starts;    /* where each of those starts, and then their end */
    uint32_t *slots;    /* the slot at each position of the window */
    int64_t *keys;      /* with groups: each slot's key */
    uint32_t *groups;   /* with groups: the first slot of each */
    uint32_t *sent;     /* indices into `share`, in the order of sending */
    int32_t *receivers; /* the rank that each of those goes to */
    exchange sizes;
    exchange rows;
} shuffler;

/* Collective. Fills the list, which grows in the shuffler's arena, with this rank's slice of the
 * batch that starts at `at`. Batches must be taken in order. The ranks communicate only when a
 * window begins. */
sb_status shuffler_deal(shuffler *s, cursor at, record_list *slice);

/* The memory that a shuffler will take on each rank, besides the slice. */
int64_t shuffler_bytes(const dataset *data, int64_t aside_bytes, int rank_count);

#endif
