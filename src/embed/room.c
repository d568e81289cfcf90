/* Makes and grows the room. */
#include "embed/room.h"

#include "embed/keyed/translate.h"
#include "embed/route/input_dist.h"

static sb_status make_room(lookup *l, route_size room)
{
    sb_collection *c = l->collection;
    SB_TRY(input_dist_make_room(&c->memory, &l->route, room.id_words));
    SB_TRY(keyed_reserve(&c->memory, &c->owner, c->context->size * room.id_words));
    return passage_make_room(&c->memory, &c->vectors, room.vector_words);
}

/* Each lookup has its own buffers for ids. Many small ones must not all get those of the largest,
 * so only the first few do, and more of them while their words stay below a limit. */
enum { ALWAYS_EQUIPPED = 4, MOST_EQUIPPED_WORDS = 1 << 22 };

bool room_is_for(const lookup *l)
{
    const sb_collection *c = l->collection;
    return l->position < ALWAYS_EQUIPPED ||
           l->position * c->context->size * c->room.id_words < MOST_EQUIPPED_WORDS;
}

sb_status room_equip(lookup *l)
{
    return room_is_for(l) ? make_room(l, l->collection->room) : SB_OK;
}

static bool is_allowed(const sb_collection *c, route_size room)
{
    return passage_allows_room(&c->vectors, max64(room.id_words, room.vector_words));
}

bool room_holds(const lookup *l)
{
    const sb_collection *c = l->collection;
    route_size size = l->route.size;
    return size.id_words <= c->room.id_words && size.vector_words <= c->room.vector_words &&
           is_allowed(c, size);
}

/* The margin spares batches of about the same size from growing it again. */
static int64_t grown(int64_t room, int64_t needed)
{
    return needed > room ? needed + needed / 8 + LINE_FLOATS : room;
}

static sb_status reserve_ids(lookup *l)
{
    sb_collection *c = l->collection;
    SB_TRY(input_dist_reserve(&c->memory, &l->route));
    return keyed_reserve(&c->memory, &c->owner, exchange_side_words(l->route.ids.at[OWNER], OWNER));
}

/* A lookup for which no room is allowed gets just what it needs. */
sb_status room_admit(lookup *l)
{
    sb_collection *c = l->collection;
    if (room_holds(l)) {
        return reserve_ids(l);
    }
    route_size room = {grown(c->room.id_words, l->route.size.id_words),
                       grown(c->room.vector_words, l->route.size.vector_words)};
    bool grows = is_allowed(c, room);
    sb_status status = grows ? make_room(l, room) : SB_OK;
    SB_TRY_ALL(c->context, status ? status : reserve_ids(l));
    c->room = grows ? room : c->room;
    return SB_OK;
}
