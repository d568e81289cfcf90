/* The choices that the search has for each table, with their costs. */
#ifndef SB_PLAN_MENU_H
#define SB_PLAN_MENU_H

#include "plan/cost.h"
#include "plan/cuts.h"

/* Whole numbers, so that adding and taking away again is exact. */
typedef struct price {
    double ns;
    double bytes;
} price;

typedef struct priced_piece {
    price price;
    int number; /* in its cut */
} priced_piece;

typedef struct choice {
    cut cut;              /* a replica has no pieces */
    bool in_one_node;     /* its pieces */
    price common;         /* on every rank */
    priced_piece *pieces; /* the slowest first */
    price all_pieces;
    double most_bytes; /* of any piece */
} choice;

typedef struct menu {
    choice *choices; /* the simplest first */
    int count;
    const bool *is_allowed; /* for each rank, or NULL for all */
    price whole;            /* on its owner, if it were left whole */
} menu;

static inline bool table_is_free(const sb_table *table)
{
    return table->sharding == SB_SHARDING_AUTO && !table->one_node && !table->ranks;
}

/* Gives each table a menu with at least one choice. On brief ones, a table that is free to go
 * anywhere can only stay whole. */
sb_status menus_create(arena *memory, const plan_request *request, bool are_brief, menu **menus);

#endif
