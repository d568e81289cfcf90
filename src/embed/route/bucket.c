/* Divides a feature's ids among shards in two passes, one to count and one to pack. Which shard an
 * id goes to cannot be predicted, so neither pass branches on it. */
#include "embed/route/bucket.h"

/* Whether the feature has one parcel, which is a copy of its arrays. */
static bool goes_whole(const feature_route *f)
{
    return f->shard_count == 1 && !f->feature->bags.used && !f->feature->bags.has_empty_bag;
}

static inline void put_key(char *keys, int64_t position, int64_t key)
{
    memcpy(keys + position * (int64_t)sizeof key, &key, sizeof key);
}

static void pack_whole(const feature_view *bags, parcel *p)
{
    uint32_t *ids = p->ids;
    char *keys = p->keys;
    sb_ints given = bags->ids;
    if (keys) {
        for (int64_t i = 0; i < given.count; i++) {
            put_key(keys, i, ints_at(given, i));
        }
    } else {
        for (int64_t i = 0; i < given.count; i++) {
            ids[i] = (uint32_t)ints_at(given, i);
        }
    }
    memcpy(p->ends, bags->offsets + 1, p->bag_count * sizeof *p->ends);
    if (p->weights) {
        memcpy(p->weights, bags->weights, p->id_count * sizeof *p->weights);
    }
    p->bags = p->positions = NULL;
}

/* Counts each id of a used bag into its parcel, and if `packs`, stores it there too. */
static inline __attribute__((always_inline)) void divide_ids(feature_route f, bool packs,
                                                             bool is_keyed)
{
    const feature_view bags = f.feature->bags;
    const int64_t rows = f.feature->of->table->rows;
    const int64_t parcel_stride = f.feature->of->table->feature_count;
    const bool notes_positions = f.first_parcel->positions != NULL;
    for (int64_t s = 0; s < f.shard_count; s++) {
        parcel *p = parcel_for_shard(&f, s);
        p->bag_count = p->id_count = 0;
        p->last_bag = UINT32_MAX;
    }
    for (uint32_t bag = 0; bag < bags.bag_count; bag++) {
        uint32_t end = bags.used && !bags.used[bag] ? 0 : bags.offsets[bag + 1];
        for (uint32_t i = bags.offsets[bag]; i < end; i++) {
            int64_t id = ints_at(bags.ids, i);
            int64_t s =
                shard_of_row(f.shards, f.shard_count, is_keyed ? key_spot((uint64_t)id, rows) : id);
            parcel *p = f.first_parcel + s * parcel_stride;
            uint32_t bag_count = p->bag_count += p->last_bag != bag;
            uint32_t id_count = ++p->id_count;
            p->last_bag = bag;
            if (!packs) {
                continue;
            }
            p->bags[bag_count - 1] = bag;
            p->ends[bag_count - 1] = id_count;
            if (is_keyed) {
                put_key(p->keys, id_count - 1, id);
            } else {
                p->ids[id_count - 1] = (uint32_t)(id - f.shards[s].rows.begin);
            }
            if (bags.weights) {
                p->weights[id_count - 1] = bags.weights[i];
            }
            if (notes_positions) {
                p->positions[id_count - 1] = i;
            }
        }
    }
}

void bucket_count(const feature_route *f)
{
    if (goes_whole(f)) {
        f->first_parcel->bag_count = (uint32_t)f->feature->bags.bag_count;
        f->first_parcel->id_count = (uint32_t)f->feature->bags.ids.count;
    } else if (f->feature->of->table->keyed) {
        divide_ids(*f, false, true);
    } else {
        divide_ids(*f, false, false);
    }
}

void bucket_pack(const feature_route *f)
{
    if (goes_whole(f)) {
        pack_whole(&f->feature->bags, f->first_parcel);
    } else if (f->feature->of->table->keyed) {
        divide_ids(*f, true, true);
    } else {
        divide_ids(*f, true, false);
    }
    for (int64_t s = 0; s < f->shard_count; s++) {
        const parcel *p = parcel_for_shard(f, s);
        for (int64_t bag = 0; p->uses && bag < p->bag_count; bag++) {
            p->uses[bag] = f->feature->uses[index_at(p->bags, bag)];
        }
    }
}
