/* Admits and evicts keys. A key is in the map `waiting` while its uses are counted, and moves to
 * the map `held` when it gets a row. */
#include "embed/keyed/key_directory.h"

#include "embed/row.h"

/* Returns the key's uses so far, up to min_count. If its group of counts is full, the count that
 * was raised longest ago is forgotten. */
static int64_t count_uses(owned_shard *s, uint64_t key, int64_t uses, uint32_t step)
{
    key_map *waiting = &s->directory.waiting;
    uint32_t nowhere = key_map_nowhere(waiting);
    uint32_t place = key_map_find(waiting, key);
    int64_t total =
        min64(uses + (place == nowhere ? 0 : s->directory.counts[place]), s->table->min_count);
    if (place == nowhere && total < s->table->min_count) {
        place = key_map_offer(waiting, key, step);
    }
    if (place != nowhere) {
        key_map_put(waiting, place, key, step);
        s->directory.counts[place] = (uint32_t)total;
    }
    return total;
}

static void forget_count(key_directory *ids, uint64_t key)
{
    uint32_t place = key_map_find(&ids->waiting, key);
    if (place != key_map_nowhere(&ids->waiting)) {
        key_map_drop(&ids->waiting, place);
    }
}

static uint32_t admit(owned_shard *s, uint64_t key, uint32_t step)
{
    key_directory *ids = &s->directory;
    uint32_t row = key_map_offer(&ids->held, key, step);
    if (row == key_map_nowhere(&ids->held)) {
        ids->events.turned_away++;
        return row;
    }
    ids->events.admitted++;
    ids->events.displaced += ids->held.last_seen[row] > 0;
    key_map_put(&ids->held, row, key, step);
    row_clear(s, row, step);
    row_draw(s, row, (int64_t)key);
    if (ids->counts) {
        forget_count(ids, key);
    }
    return row;
}

uint32_t directory_meet(owned_shard *s, uint64_t key, int64_t uses, uint32_t step)
{
    bool is_due = !s->directory.counts || count_uses(s, key, uses, step) == s->table->min_count;
    return is_due ? admit(s, key, step) : key_map_nowhere(&s->directory.held);
}

typedef struct eviction {
    owned_shard *shard;
    uint32_t step;
} eviction;

static void free_row(void *user, uint32_t row)
{
    const eviction *e = user;
    e->shard->directory.events.evicted++;
    row_clear(e->shard, row, e->step);
}

void directory_evict(owned_shard *s, uint32_t step)
{
    uint32_t oldest_kept = step - (uint32_t)s->table->evict_after + 1;
    key_map_expire(&s->directory.held, oldest_kept, free_row, &(eviction){s, step});
    if (s->directory.counts) {
        key_map_expire(&s->directory.waiting, oldest_kept, NULL, NULL);
    }
}

sb_status directory_adopt(key_directory *ids, bool starts_anew)
{
    for (int64_t row = 0; starts_anew && row < range_size(ids->held.rows); row++) {
        ids->held.last_seen[row] = ids->held.last_seen[row] != 0;
    }
    if (ids->counts) {
        SB_TRY(key_map_rebuild(&ids->waiting));
    }
    return key_map_rebuild(&ids->held);
}

static int64_t row_or_none(const owned_shard *s, uint32_t place)
{
    return place == key_map_nowhere(&s->directory.held) ? INT64_C(-1) : place;
}

int64_t owned_find_row(const owned_shard *s, int64_t id)
{
    return s->table->keyed ? row_or_none(s, key_map_find(&s->directory.held, (uint64_t)id))
                           : id - s->shard->rows.begin;
}

int64_t owned_claim_row(owned_shard *s, int64_t id, uint32_t step)
{
    int64_t row = owned_find_row(s, id);
    if (row >= 0 && s->table->keyed) {
        s->directory.held.last_seen[row] = step;
    }
    return row >= 0 ? row : row_or_none(s, admit(s, (uint64_t)id, step));
}
