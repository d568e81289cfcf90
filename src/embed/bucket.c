/* Two passes over a key, one to count and one to pack. Which shard an id goes to cannot be
 * predicted, so neither pass branches on it. */
#include "embed/bucket.h"

static int64_t shard_of(const fan *f, int64_t id)
{
    int64_t first = 0;
    for (int64_t count = f->shard_count; count > 1; count -= count / 2) {
        first += id >= f->shards[first + count / 2].rows.begin ? count / 2 : 0;
    }
    return first;
}

/* Whether the key's arrays are already its one parcel. */
static bool goes_whole(const fan *f)
{
    return f->shard_count == 1 && !f->key->used && !f->key->has_empty_bag;
}

static void pack_whole(const key_view *key, parcel *p)
{
    uint32_t *ids = p->ids;
    sb_ints given = key->ids;
    for (int64_t i = 0; i < given.count; i++) {
        ids[i] = (uint32_t)ints_at(given, i);
    }
    memcpy(p->ends, key->offsets + 1, p->bag_count * sizeof *p->ends);
    if (p->weights) {
        memcpy(p->weights, key->weights, p->id_count * sizeof *p->weights);
    }
}

/* Counts each used id into its parcel, and if `packs`, stores it there too. */
static inline __attribute__((always_inline)) void deal_ids(fan f, bool packs)
{
    const key_view key = *f.key;
    for (int64_t s = 0; s < f.shard_count; s++) {
        parcel *p = fan_parcel(&f, s);
        p->bag_count = p->id_count = 0;
        p->last_bag = UINT32_MAX;
    }
    for (uint32_t bag = 0; bag < key.bag_count; bag++) {
        uint32_t end = key.used && !key.used[bag] ? 0 : key.offsets[bag + 1];
        for (uint32_t i = key.offsets[bag]; i < end; i++) {
            int64_t id = ints_at(key.ids, i);
            int64_t s = shard_of(&f, id);
            parcel *p = fan_parcel(&f, s);
            uint32_t bag_count = p->bag_count += p->last_bag != bag;
            uint32_t id_count = ++p->id_count;
            p->last_bag = bag;
            if (packs) {
                p->bags[bag_count - 1] = bag;
                p->ends[bag_count - 1] = id_count;
                p->ids[id_count - 1] = (uint32_t)(id - f.shards[s].rows.begin);
            }
            if (packs && key.weights) {
                p->weights[id_count - 1] = key.weights[i];
            }
        }
    }
}

void bucket_count(const fan *f)
{
    if (goes_whole(f)) {
        f->first_parcel->bag_count = (uint32_t)f->key->bag_count;
        f->first_parcel->id_count = (uint32_t)f->key->ids.count;
    } else {
        deal_ids(*f, false);
    }
}

void bucket_pack(const fan *f)
{
    if (goes_whole(f)) {
        pack_whole(f->key, f->first_parcel);
        f->first_parcel->bags = NULL;
    } else {
        deal_ids(*f, true);
    }
}
