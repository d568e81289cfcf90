/* Takes each rank's ballot and notes to all the others, through the relays if there are any. */
#include "comm/roll_call.h"

enum { NOTE_WORDS = sizeof(roll_note) / WORD_BYTES };

static void claim_notes(const passage *p)
{
    for (int rank = 0; rank < p->context->size; rank++) {
        exchange_claim(p->at[HOME], HOME, passage_toward_owner(p, rank), NOTE_WORDS);
        exchange_claim(p->at[OWNER], OWNER, passage_toward_home(p, rank), NOTE_WORDS);
    }
    const exchange_side *homes = &p->at[HOME]->sides[OWNER];
    const exchange_side *owners = &p->at[OWNER]->sides[HOME];
    for (int i = 0; p->is_relayed && i < homes->peer_count; i++) {
        for (int place = 0; place < owners->peer_count; place++) {
            exchange_claim(p->at[HOME], OWNER, homes->peers[i], NOTE_WORDS);
            exchange_claim(p->at[OWNER], HOME, owners->peers[place], NOTE_WORDS);
        }
    }
}

/* The roll's buffers must outlive a broken context. They lie in the staging arena, which does: a
 * transfer_arena holds its context, so a context that had one could never be freed. */
sb_status roll_init(sb_context *context)
{
    arena *memory = &context->memory;
    SB_TRY(RESERVE(memory, context->roll, 1));
    roll *r = context->roll;
    SB_TRY(RESERVE(memory, r->sent, context->size));
    SB_TRY(RESERVE(memory, r->received, context->size));
    SB_TRY(passage_init(memory, context, context->nodes.has_relays, &r->passage));
    r->passage.at[HOME]->lent = r->passage.at[OWNER]->lent = &context->staging->memory;
    passage_carry_ballots(&r->passage);
    claim_notes(&r->passage);
    return passage_reserve(memory, &r->passage);
}

static roll_note *next_note(exchange *x, side s, int peer)
{
    return exchange_take(x, s, peer, NOTE_WORDS);
}

static sb_status pass_on_within_node(const roll *r)
{
    const exchange *between = r->passage.at[HOME];
    exchange *within = r->passage.at[OWNER];
    const exchange_side *homes = &between->sides[OWNER];
    const exchange_side *owners = &within->sides[HOME];
    exchange_rewind(within);
    for (int i = 0; i < homes->peer_count; i++) {
        const roll_note *notes = roll_relayed_notes(r, homes->peers[i]);
        for (int place = 0; place < owners->peer_count; place++) {
            *next_note(within, HOME, owners->peers[place]) = notes[place];
        }
    }
    within->ballot = between->ballot;
    return exchange_run(within, HOME, DOING_WAIT);
}

sb_status roll_call(sb_context *context, ballot *b)
{
    const roll *r = context->roll;
    const passage *p = &r->passage;
    SB_TRY(context_check_unbroken(context)); /* an abandoned transfer may still use the buffers */
    exchange_rewind(p->at[HOME]);
    for (int rank = 0; rank < context->size; rank++) {
        *next_note(p->at[HOME], HOME, passage_toward_owner(p, rank)) = r->sent[rank];
    }
    p->at[HOME]->ballot = *b;
    SB_TRY(exchange_run(p->at[HOME], HOME, DOING_WAIT));
    SB_TRY(p->is_relayed ? pass_on_within_node(r) : SB_OK);
    context->last_met = clock_seconds();
    *b = p->at[OWNER]->ballot;
    for (int rank = 0; rank < context->size; rank++) {
        r->received[rank] = *next_note(p->at[OWNER], OWNER, passage_toward_home(p, rank));
    }
    return SB_OK;
}
