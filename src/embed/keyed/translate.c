/* Translates a lookup's keys to rows. All threads first find the keys that have rows. New keys are
 * then admitted in rising order, so the outcome does not depend on how the samples and the shards
 * are divided among the ranks. */
#include "embed/keyed/translate.h"

#include "embed/keyed/key_directory.h"

/* What it costs to find a key's row, and to see that it has one, in floats moved. */
enum { FIND_WORK = 64, SCAN_WORK = 4 };

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

typedef struct translation {
    const owner *owner;
    const route *route;
    uint32_t step;
} translation;

static bool can_change(const owned_shard *s)
{
    return s->table->keyed && !s->table->frozen;
}

sb_status keyed_reserve(arena *memory, const owner *o, int64_t id_words)
{
    bool admits = false;
    for (int64_t i = 0; i < o->shard_count; i++) {
        admits |= can_change(&o->shards[i]);
    }
    for (int thread = 0; admits && thread < o->vectors->team.size; thread++) {
        SB_TRY(RESERVE_KEEPING(memory, o->scratch[thread].newcomers[0], id_words / KEY_WORDS, 0));
        SB_TRY(RESERVE_KEEPING(memory, o->scratch[thread].newcomers[1], id_words / KEY_WORDS, 0));
    }
    return SB_OK;
}

static int64_t work_to_find(const void *subject, int64_t item)
{
    const parcel *p = &((const translation *)subject)->route->parcels[OWNER].items[item];
    return p->keys ? (int64_t)p->id_count * FIND_WORK : 0;
}

static void find_rows(const void *subject, task t)
{
    const translation *all = subject;
    const parcel *p = &all->route->parcels[OWNER].items[t.item];
    const owned_shard *s = &all->owner->shards[p->owned];
    range ids = task_range(t, p->id_count);
    key_map_find_all(&s->directory.held, p->keys + ids.begin * (int64_t)sizeof(uint64_t),
                     range_size(ids), can_change(s) ? all->step : 0, p->ids + ids.begin);
}

static int64_t list_newcomers(const route *r, const parcel *p, uint32_t nowhere, newcomer *list)
{
    int64_t count = 0;
    for (uint32_t i = 0, bag = 0; i < p->id_count; i++) {
        if (p->ids[i] != nowhere) {
            continue;
        }
        while (p->uses && p->ends[bag] <= i) {
            bag++;
        }
        list[count] =
            (newcomer){0, (uint32_t)(p->ids + i - r->rows_of_keys), p->uses ? p->uses[bag] : 1};
        memcpy(&list[count++].key, p->keys + i * sizeof list->key, sizeof list->key);
    }
    return count;
}

/* A radix sort that skips the digits in which no keys differ. */
static const newcomer *sort_by_key(newcomer *from, newcomer *to, int64_t count)
{
    uint64_t differences = 0;
    for (int64_t i = 1; i < count; i++) {
        differences |= from[i].key ^ from[0].key;
    }
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((differences >> shift) % DIGITS == 0) {
            continue;
        }
        uint32_t starts[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++) {
            starts[(from[i].key >> shift) % DIGITS + 1]++;
        }
        for (int digit = 1; digit < DIGITS; digit++) {
            starts[digit] += starts[digit - 1];
        }
        for (int64_t i = 0; i < count; i++) {
            to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
        }
        newcomer *moved = to;
        to = from;
        from = moved;
    }
    return from;
}

static int64_t work_to_admit(const void *subject, int64_t item)
{
    const translation *all = subject;
    const owned_shard *s = &all->owner->shards[item];
    return all->step > 0 && can_change(s)
               ? parcels_id_count(owned_parcels(s, all->route)) * SCAN_WORK
               : 0;
}

static void admit_newcomers(const void *subject, task t)
{
    const translation *all = subject;
    owned_shard *s = &all->owner->shards[t.item];
    newcomer *const *room = all->owner->scratch[t.thread].newcomers;
    parcel_list parcels = owned_parcels(s, all->route);
    uint32_t nowhere = key_map_nowhere(&s->directory.held);
    int64_t count = 0;
    for (int64_t i = 0; i < parcels.count; i++) {
        count += list_newcomers(all->route, &parcels.items[i], nowhere, room[0] + count);
    }
    const newcomer *sorted = sort_by_key(room[0], room[1], count);
    for (int64_t first = 0, end = 0; first < count;) {
        uint64_t key = sorted[first].key;
        int64_t uses = 0;
        for (; end < count && sorted[end].key == key; end++) {
            uses += sorted[end].uses;
        }
        uint32_t row = directory_meet(s, key, uses, all->step);
        for (; first < end; first++) {
            all->route->rows_of_keys[sorted[first].position] = row;
        }
    }
}

void keyed_translate(const owner *o, const route *r, uint32_t step)
{
    const parcel_list *parcels = &r->parcels[OWNER];
    translation all = {o, r, step};
    team_run(r->team, (task_list){find_rows, work_to_find, &all, parcels->count, true});
    team_run(r->team,
             (task_list){admit_newcomers, work_to_admit, &all, .item_count = o->shard_count});
}

static int64_t work_to_evict(const void *subject, int64_t item)
{
    const translation *all = subject;
    const owned_shard *s = &all->owner->shards[item];
    bool evicts = can_change(s) && s->table->evict_after > 0 && s->table->evict_after < all->step;
    return evicts ? s->parameters.weights.rows : 0;
}

static void evict_rows(const void *subject, task t)
{
    const translation *all = subject;
    directory_evict(&all->owner->shards[t.item], all->step);
}

void keyed_evict(const owner *o, team threads, uint32_t step)
{
    team_run(threads, (task_list){evict_rows, work_to_evict, &(translation){o, .step = step},
                                  .item_count = o->shard_count});
}
