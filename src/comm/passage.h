/* The way between all homes and all owners: one exchange, or two that meet at the relays.
 *
 *     one level     home <------------------- ALL_RANKS -------------------> owner
 *     two levels    home <-- BETWEEN_NODES --> relay <-- WITHIN_NODE --> owner
 *
 * A relay is the owner's side of the first exchange, and the home's side of the second. What it
 * does with the blocks between them is up to the user of the passage. */
#ifndef SB_COMM_PASSAGE_H
#define SB_COMM_PASSAGE_H

#include "comm/exchange.h"

typedef struct passage {
    sb_context *context;
    bool is_relayed;
    exchange *at[2]; /* the exchange that each side touches; the same in one level */
    exchange levels[2];
} passage;

/* Local. The passage must not move afterwards. */
sb_status passage_init(arena *memory, sb_context *context, bool is_relayed, passage *p);

/* Makes its exchanges carry ballots. */
void passage_carry_ballots(passage *p);

/* The peer to which a home gives what is for this owner. */
static inline int passage_toward_owner(const passage *p, int owner)
{
    const node_map *nodes = &p->context->nodes;
    return p->is_relayed ? node_relay(nodes, nodes->node_of[owner], p->context->rank) : owner;
}

/* The peer from which an owner gets what comes from this home. */
static inline int passage_toward_home(const passage *p, int home)
{
    const node_map *nodes = &p->context->nodes;
    return p->is_relayed ? node_relay(nodes, nodes->node_of[p->context->rank], home) : home;
}

/* The pairs of a home and an owner that this rank relays for. */
int64_t passage_relayed_pairs(const passage *p);

/* exchange_reset and exchange_reserve, on each level. */
void passage_reset(const passage *p);
sb_status passage_reserve(arena *memory, const passage *p);

/* Whether passage_make_room would stay within the limits on all ranks. It is the same on all. */
bool passage_allows_room(const passage *p, int64_t pair_words);

/* Local. After it, and while no words are kept, passage_reserve cannot fail if no home and owner
 * have more than `pair_words` between them. Large room takes memory only as it is used. */
sb_status passage_make_room(arena *memory, const passage *p, int64_t pair_words);

#endif
