/* Makes a passage's exchanges, and bounds the size of their buffers. */
#include "comm/passage.h"

/* Room is a bound, and with uneven blocks far more than is used, so it is limited to a gibibyte of
 * addresses. A step that needs more takes so long that a vote adds nothing. */
enum { MAX_ROOM_WORDS = 1 << 28 };

/* For a block's ballot, and for its end on a cache line. */
enum { BLOCK_MARGIN = 2 * LINE_FLOATS };

static int level_count(const passage *p)
{
    return p->is_relayed ? 2 : 1;
}

sb_status passage_init(arena *memory, sb_context *context, bool is_relayed, passage *p)
{
    *p = (passage){context, is_relayed, .at = {p->levels, p->levels + is_relayed}};
    SB_TRY(exchange_init_among(memory, context, is_relayed ? BETWEEN_NODES : ALL_RANKS, p->levels));
    return is_relayed ? exchange_init_among(memory, context, WITHIN_NODE, p->at[OWNER]) : SB_OK;
}

void passage_carry_ballots(passage *p)
{
    p->at[HOME]->has_ballots = p->at[OWNER]->has_ballots = true;
}

int64_t passage_relayed_pairs(const passage *p)
{
    return p->is_relayed ? (int64_t)p->at[HOME]->sides[OWNER].peer_count *
                               p->at[OWNER]->sides[HOME].peer_count
                         : 0;
}

void passage_reset(const passage *p)
{
    for (int i = 0; i < level_count(p); i++) {
        exchange_reset(p->at[i]);
    }
}

sb_status passage_reserve(arena *memory, const passage *p)
{
    for (int i = 0; i < level_count(p); i++) {
        SB_TRY(exchange_reserve(memory, p->at[i]));
    }
    return SB_OK;
}

/* One side of each exchange has a pair for every rank. */
static int64_t room_words(const passage *p, int64_t relayed_pairs, int64_t pair_words)
{
    int64_t pairs = p->context->size + (p->is_relayed ? relayed_pairs : p->context->size);
    return pairs * (pair_words + BLOCK_MARGIN) + LINE_FLOATS;
}

/* A relay in a node of n ranks has at most ceil(largest / n) homes in each node. */
bool passage_allows_room(const passage *p, int64_t pair_words)
{
    const node_map *nodes = &p->context->nodes;
    return room_words(p, 2 * (int64_t)nodes->count * nodes->largest, pair_words) <=
           min64(p->context->max_exchange_words, MAX_ROOM_WORDS);
}

sb_status passage_make_room(arena *memory, const passage *p, int64_t pair_words)
{
    int64_t words = room_words(p, passage_relayed_pairs(p), pair_words);
    for (int i = 0; i < level_count(p); i++) {
        SB_TRY(exchange_make_room(memory, p->at[i], words));
    }
    return SB_OK;
}
