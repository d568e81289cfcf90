/* Sorts items that are spread over the ranks, so that each rank has one range of them. */
#ifndef SB_EVAL_SAMPLE_SORT_H
#define SB_EVAL_SAMPLE_SORT_H

#include "comm/context.h"

typedef struct sort_order {
    size_t item_bytes; /* whole words */
    int (*compare)(const void *first, const void *second);
} sort_order;

typedef struct item_list {
    void *items;
    int64_t count;
} item_list;

/* Collective. Gives this rank its range, sorted and in the arena. Rank 0 has the first. Equal items
 * go to one rank; apart from that, the ranges are about equally long. */
sb_status sample_sort(arena *memory, sb_context *context, sort_order order, item_list own,
                      item_list *sorted);

#endif
