/* Exchanges the squares of rows between the strips of a table. Every strip adds them up in the
 * order of the columns, so all keep the same optimizer state. */
#include "embed/update/strips.h"

static sb_status add_link(arena *memory, strips *s, side at, int peer, int64_t strip)
{
    SB_TRY(RESERVE(memory, s->links[at], s->link_counts[at] + 1));
    s->links[at][s->link_counts[at]++] = (strip_link){peer, strip};
    return SB_OK;
}

/* `numbers` has, for each shard of the table that this rank owns, its place among the items. */
static sb_status link_block(arena *memory, strips *s, const table_plan *placement, int64_t block,
                            const int64_t *numbers)
{
    int rank = s->squares.context->rank;
    for (int64_t i = 0; i < placement->strip_count; i++) {
        const shard *from = grid_shard(placement, i, block);
        for (int64_t j = 0; j < placement->strip_count; j++) {
            const shard *to = grid_shard(placement, j, block);
            if (from->rank == rank) {
                SB_TRY(add_link(memory, s, HOME, to->rank, numbers[from - placement->shards]));
            }
            if (to->rank == rank) {
                SB_TRY(add_link(memory, s, OWNER, from->rank, numbers[to - placement->shards]));
            }
        }
    }
    return SB_OK;
}

/* Adds the table of the owner's shard `*next`, and advances `*next` past that table's shards. */
static sb_status add_table(arena *memory, strips *s, const plan *p, const owner *o, int64_t *next)
{
    SCOPED_ARENA(scratch);
    int64_t table = o->shards[*next].table_index;
    const table_plan *placement = &p->placements[table];
    int64_t *numbers = NULL;
    SB_TRY(RESERVE(&scratch, numbers, grid_end(placement) - placement->shards));
    for (; *next < o->shard_count && o->shards[*next].table_index == table; ++*next) {
        owned_shard *owned = &o->shards[*next];
        SB_TRY(RESERVE(memory, s->items, s->count + 1));
        numbers[owned->shard - placement->shards] = s->count;
        s->items[s->count++] =
            (owned_strip){owned, .whole_dim = (float)p->request->tables.tables[table].dim};
    }
    for (int64_t block = 0; block < placement->block_count; block++) {
        SB_TRY(link_block(memory, s, placement, block, numbers));
    }
    return SB_OK;
}

sb_status strips_init(arena *memory, sb_context *context, const plan *p, const owner *o, strips *s)
{
    SB_TRY(exchange_init(memory, context, &s->squares));
    for (int64_t t = 0; t < p->request->tables.count; t++) {
        s->are_in_plan |= shares_squares(p->request, t, p->placements[t].strip_count);
    }
    for (int64_t next = 0; next < o->shard_count;) {
        if (o->shards[next].kind == UPDATE_STRIP) {
            SB_TRY(add_table(memory, s, p, o, &next));
        } else {
            next++;
        }
    }
    return SB_OK;
}

/* Lays the exchange out for the rows in each strip's work. */
static sb_status lay_out(arena *memory, strips *s)
{
    exchange_reset(&s->squares);
    for (side at = HOME; at <= OWNER; at++) {
        for (int64_t i = 0; i < s->link_counts[at]; i++) {
            strip_link link = s->links[at][i];
            exchange_claim(&s->squares, at, link.peer, s->items[link.strip].work.bags.count);
        }
    }
    return exchange_reserve(memory, &s->squares);
}

/* Until the ids are sorted, their number bounds the number of rows. */
sb_status strips_reserve(arena *memory, strips *s)
{
    for (int64_t i = 0; i < s->count; i++) {
        owned_strip *strip = &s->items[i];
        int64_t id_count = strip->shard->arrivals.id_count;
        strip->work.bags.count = min64(id_count, range_size(strip->shard->shard->rows));
        SB_TRY(RESERVE_AMPLY(memory, strip->squares, strip->work.bags.count));
    }
    return s->are_in_plan ? lay_out(memory, s) : SB_OK;
}

static void send_squares(strips *s)
{
    for (int64_t i = 0; i < s->link_counts[HOME]; i++) {
        const owned_strip *from = &s->items[s->links[HOME][i].strip];
        int64_t count = from->work.bags.count;
        memcpy(exchange_take(&s->squares, HOME, s->links[HOME][i].peer, count), from->squares,
               (size_t)count * sizeof(float));
    }
}

static void average_squares(strips *s)
{
    for (int64_t i = 0; i < s->count; i++) {
        memset(s->items[i].squares, 0, (size_t)s->items[i].work.bags.count * sizeof(float));
    }
    for (int64_t i = 0; i < s->link_counts[OWNER]; i++) {
        const owned_strip to = s->items[s->links[OWNER][i].strip];
        const float *squares =
            exchange_take(&s->squares, OWNER, s->links[OWNER][i].peer, to.work.bags.count);
        for (int64_t row = 0; row < to.work.bags.count; row++) {
            to.squares[row] += squares[row] / to.whole_dim;
        }
    }
}

sb_status strips_update(arena *memory, strips *s, updater u)
{
    if (!s->are_in_plan) {
        return SB_OK;
    }
    for (int64_t i = 0; i < s->count; i++) {
        owned_strip *strip = &s->items[i];
        strip->work = updater_gradients(u, strip->shard);
        updater_square_rows(u, strip->squares, strip->shard->parameters.weights.columns,
                            strip->work);
        strip->work.mean_squares = strip->squares;
    }
    SB_TRY(lay_out(memory, s));
    send_squares(s);
    SB_TRY(exchange_run(&s->squares, HOME, DOING_SQUARE_DIST));
    meter_switch(&u.vectors->context->meter, DOING_UPDATE);
    average_squares(s);
    for (int64_t i = 0; i < s->count; i++) {
        updater_take_step(u, s->items[i].shard, s->items[i].work);
    }
    return SB_OK;
}
