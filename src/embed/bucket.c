/* Two passes over a key, one to count and one to pack. Which shard an id goes to cannot be
 * predicted, so neither pass branches on it. */
#include "embed/bucket.h"

/* Whether the key's arrays are already its one parcel. */
static bool goes_whole(const fan *f)
{
    return f->shard_count == 1 && !f->key->used && !f->key->has_empty_bag;
}

static inline void put_key(char *keys, int64_t position, int64_t key)
{
    memcpy(keys + position * (int64_t)sizeof key, &key, sizeof key);
}

static void pack_whole(const feature_view *key, parcel *p)
{
    uint32_t *ids = p->ids;
    char *keys = p->keys;
    sb_ints given = key->ids;
    if (keys) {
        for (int64_t i = 0; i < given.count; i++) {
            put_key(keys, i, ints_at(given, i));
        }
    } else {
        for (int64_t i = 0; i < given.count; i++) {
            ids[i] = (uint32_t)ints_at(given, i);
        }
    }
    memcpy(p->ends, key->offsets + 1, p->bag_count * sizeof *p->ends);
    if (p->weights) {
        memcpy(p->weights, key->weights, p->id_count * sizeof *p->weights);
    }
}

/* Counts each used id into its parcel, and if `packs`, stores it there too. */
static inline __attribute__((always_inline)) void deal_ids(fan f, bool packs, bool is_keyed)
{
    const feature_view key = *f.key;
    const int64_t rows = f.lookup->table->rows;
    for (int64_t s = 0; s < f.shard_count; s++) {
        parcel *p = fan_parcel(&f, s);
        p->bag_count = p->id_count = 0;
        p->last_bag = UINT32_MAX;
    }
    for (uint32_t bag = 0; bag < key.bag_count; bag++) {
        uint32_t end = key.used && !key.used[bag] ? 0 : key.offsets[bag + 1];
        for (uint32_t i = key.offsets[bag]; i < end; i++) {
            int64_t id = ints_at(key.ids, i);
            int64_t s =
                shard_of_row(f.shards, f.shard_count, is_keyed ? key_spot((uint64_t)id, rows) : id);
            parcel *p = fan_parcel(&f, s);
            uint32_t bag_count = p->bag_count += p->last_bag != bag;
            uint32_t id_count = ++p->id_count;
            p->last_bag = bag;
            if (packs) {
                p->bags[bag_count - 1] = bag;
                p->ends[bag_count - 1] = id_count;
            }
            if (packs && is_keyed) {
                put_key(p->keys, id_count - 1, id);
            } else if (packs) {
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
    } else if (f->lookup->table->keyed) {
        deal_ids(*f, false, true);
    } else {
        deal_ids(*f, false, false);
    }
}

/* So that a count does not depend on which bags were found to be equal. */
static void pack_uses(const fan *f, int64_t sample_count)
{
    memset(f->uses, 0, (size_t)f->key->bag_count * sizeof *f->uses);
    for (int64_t i = 0; i < sample_count; i++) {
        f->uses[index_at(f->key->inverse, i)]++;
    }
    for (int64_t s = 0; s < f->shard_count; s++) {
        const parcel *p = fan_parcel(f, s);
        for (int64_t bag = 0; bag < p->bag_count; bag++) {
            p->uses[bag] = f->uses[index_at(p->bags, bag)];
        }
    }
}

void bucket_pack(const route *r, const fan *f)
{
    if (goes_whole(f)) {
        pack_whole(f->key, f->first_parcel);
        f->first_parcel->bags = NULL;
    } else if (f->lookup->table->keyed) {
        deal_ids(*f, true, true);
    } else {
        deal_ids(*f, true, false);
    }
    if (f->uses) {
        pack_uses(f, fan_sample_count(r, f));
    }
}
