/* Divides a feature's ids among shards in two passes, one to count and one to pack. Which shard an
 * id goes to cannot be predicted, so neither pass branches on it, except for a shard's first id.
 * Shards that get no id cost a bit each. */
#include "embed/route/bucket.h"

#include "base/bits.h"

/* What an id costs at home, in floats moved: for one shard, and for several. */
enum { ID_WORK = 2, DIVIDED_ID_WORK = 16 };

/* What a feature has for one shard so far. */
typedef struct tally {
    uint32_t bag_count;
    uint32_t id_count;
    uint32_t bags_seen; /* one more than the bag that the latest id came from */
    uint32_t parcel;    /* while ids are packed: its number in the feature's list */
} tally;

/* A thread's. Features use it in turn, and leave its counts and bits as zeros. */
typedef struct tallies {
    tally *by_block;
    uint64_t *has_ids; /* a bit for each block */
} tallies;

static inline int64_t block_of_id(const feature_route *f, const sb_table *table, int64_t id)
{
    return shard_of_row(f->shards, f->shard_count,
                        table->keyed ? key_spot((uint64_t)id, table->rows) : id);
}

/* Whether the feature has one parcel, which is a copy of its arrays. */
static bool goes_whole(const feature_route *f)
{
    return f->shard_count == 1 && !f->feature->bags.used && !f->feature->bags.has_empty_bag;
}

static inline uint32_t end_if_used(const feature_view *bags, uint32_t bag)
{
    return bags->used && !bags->used[bag] ? 0 : bags->offsets[bag + 1];
}

static void tally_ids(feature_route f, tallies own)
{
    const feature_view bags = f.feature->bags;
    const sb_table table = *f.feature->of->table;
    for (uint32_t bag = 0; bag < bags.bag_count; bag++) {
        for (uint32_t i = bags.offsets[bag], end = end_if_used(&bags, bag); i < end; i++) {
            int64_t block = block_of_id(&f, &table, ints_at(bags.ids, i));
            tally *t = &own.by_block[block];
            if (t->id_count++ == 0) {
                bit_set(own.has_ids, block);
            }
            t->bag_count += t->bags_seen != bag + 1;
            t->bags_seen = bag + 1;
        }
    }
}

static void add_parcel(const route *r, feature_route *f, int64_t block, tally t)
{
    f->parcels.items[f->parcels.count++] =
        (parcel){.table = f->feature->of->table,
                 .peer = shard_owner(&f->shards[block], r->context->rank),
                 .feature_route = (uint32_t)(f - r->feature_routes),
                 .block = (uint32_t)block,
                 .dim = f->dim,
                 .bag_count = t.bag_count,
                 .id_count = t.id_count,
                 .is_weighted = f->feature->bags.weights != NULL};
}

static void count_feature(const void *subject, task t)
{
    const route *r = subject;
    feature_route *f = &r->feature_routes[t.item];
    const feature_view *bags = &f->feature->bags;
    tallies own = r->tallies[t.thread];
    if (goes_whole(f)) {
        add_parcel(r, f, 0,
                   (tally){(uint32_t)bags->bag_count, .id_count = (uint32_t)bags->ids.count});
        return;
    }
    tally_ids(*f, own);
    for (int64_t word = 0; word < bit_words(f->shard_count); word++) {
        while (own.has_ids[word]) {
            int64_t block = bit_take_lowest(own.has_ids, word);
            add_parcel(r, f, block, own.by_block[block]);
            own.by_block[block] = (tally){0};
        }
    }
}

static int64_t work_to_bucket(const void *subject, int64_t item)
{
    const feature_route *f = &((const route *)subject)->feature_routes[item];
    return f->feature->bags.ids.count * (f->shard_count > 1 ? DIVIDED_ID_WORK : ID_WORK);
}

static void on_features(const route *r, void (*run)(const void *, task))
{
    team_run(r->team, (task_list){run, work_to_bucket, r, .item_count = r->feature_route_count});
}

static int64_t most_parcels(const feature_route *f)
{
    return min64(f->shard_count, f->feature->bags.ids.count);
}

/* Gives each feature room for the most parcels that it can have, so that threads need no order. */
static sb_status reserve_parcels(arena *memory, route *r)
{
    int64_t count = 0;
    int64_t most_blocks = 0;
    for (int64_t i = 0; i < r->feature_route_count; i++) {
        count += most_parcels(&r->feature_routes[i]);
        most_blocks = max64(most_blocks, r->feature_routes[i].shard_count);
    }
    SB_TRY(RESERVE_AMPLY(memory, r->parcels[HOME].items, count));
    parcel *next = r->parcels[HOME].items;
    for (int64_t i = 0; i < r->feature_route_count; i++) {
        r->feature_routes[i].parcels = (parcel_list){next, 0};
        next += most_parcels(&r->feature_routes[i]);
    }
    SB_TRY(RESERVE(memory, r->tallies, r->team.size));
    for (int thread = 0; thread < r->team.size; thread++) {
        SB_TRY(RESERVE(memory, r->tallies[thread].by_block, most_blocks));
        SB_TRY(RESERVE(memory, r->tallies[thread].has_ids, bit_words(most_blocks)));
    }
    return SB_OK;
}

static void close_gaps(route *r)
{
    parcel_list *all = &r->parcels[HOME];
    all->count = 0;
    for (feature_route *f = r->feature_routes; f < r->feature_routes + r->feature_route_count;
         f++) {
        f->parcels.items = memmove(all->items + all->count, f->parcels.items,
                                   (size_t)f->parcels.count * sizeof(parcel));
        f->bundles = f->parcels;
        all->count += f->parcels.count;
    }
    r->bundles = *all;
}

/* A parcel's bags, and then room for what it does not send: positions, and the ends of bags that
 * have one id each, which cost less to write than to branch around. */
static int64_t words_at_home(const route *r, const parcel *p)
{
    if (goes_whole(&r->feature_routes[p->feature_route])) {
        return 0;
    }
    return 2 * (int64_t)p->bag_count + (r->features.options.weight_gradients ? p->id_count : 0);
}

sb_status bucket_count(arena *memory, route *r)
{
    SB_TRY(reserve_parcels(memory, r));
    on_features(r, count_feature);
    close_gaps(r);
    int64_t words = 0;
    for (int64_t i = 0; i < r->parcels[HOME].count; i++) {
        words += words_at_home(r, &r->parcels[HOME].items[i]);
    }
    return RESERVE_AMPLY(memory, r->home_words, words);
}

static inline void put_key(char *keys, int64_t position, int64_t key)
{
    memcpy(keys + position * (int64_t)sizeof key, &key, sizeof key);
}

static void pack_whole(const feature_view *bags, const parcel *p)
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
    if (p->ends) {
        memcpy(p->ends, bags->offsets + 1, p->bag_count * sizeof *p->ends);
    }
    if (p->weights) {
        memcpy(p->weights, bags->weights, p->id_count * sizeof *p->weights);
    }
}

/* Counts the parcels' bags and ids once more, as it stores them. */
static void pack_divided(feature_route f, tally *by_block)
{
    const feature_view bags = f.feature->bags;
    const sb_table table = *f.feature->of->table;
    for (uint32_t i = 0; i < f.parcels.count; i++) {
        parcel *p = &f.parcels.items[i];
        by_block[p->block].parcel = i;
        p->bag_count = p->id_count = 0;
        p->last_bag = UINT32_MAX;
    }
    for (uint32_t bag = 0; bag < bags.bag_count; bag++) {
        for (uint32_t i = bags.offsets[bag], end = end_if_used(&bags, bag); i < end; i++) {
            int64_t id = ints_at(bags.ids, i);
            int64_t block = block_of_id(&f, &table, id);
            parcel *p = &f.parcels.items[by_block[block].parcel];
            uint32_t bag_count = p->bag_count += p->last_bag != bag;
            uint32_t id_count = ++p->id_count;
            p->last_bag = bag;
            p->bags[bag_count - 1] = bag;
            p->ends[bag_count - 1] = id_count;
            if (table.keyed) {
                put_key(p->keys, id_count - 1, id);
            } else {
                p->ids[id_count - 1] = (uint32_t)(id - f.shards[block].rows.begin);
            }
            if (bags.weights) {
                p->weights[id_count - 1] = bags.weights[i];
            }
            if (p->positions) {
                p->positions[id_count - 1] = i;
            }
        }
    }
}

static void pack_feature(const void *subject, task t)
{
    const route *r = subject;
    const feature_route *f = &r->feature_routes[t.item];
    if (goes_whole(f)) {
        pack_whole(&f->feature->bags, f->parcels.items);
    } else {
        pack_divided(*f, r->tallies[t.thread].by_block);
    }
    for (const parcel *p = f->parcels.items; p < f->parcels.items + f->parcels.count; p++) {
        for (int64_t bag = 0; p->uses && bag < p->bag_count; bag++) {
            p->uses[bag] = f->feature->uses[index_at(p->bags, bag)];
        }
    }
}

void bucket_pack(route *r)
{
    uint32_t *at_home = r->home_words;
    for (int64_t i = 0; i < r->parcels[HOME].count; i++) {
        parcel *p = &r->parcels[HOME].items[i];
        uint32_t *words = exchange_take(r->ids.at[HOME], HOME,
                                        passage_toward_owner(&r->ids, p->peer), parcel_words(p));
        parcel_write_header(p, words);
        parcel_point_into(p, words);
        if (words_at_home(r, p) > 0) {
            p->bags = at_home;
            p->ends = p->ends ? p->ends : p->bags + p->bag_count;
            p->positions =
                r->features.options.weight_gradients ? p->bags + 2 * (int64_t)p->bag_count : NULL;
            at_home += words_at_home(r, p);
        }
    }
    on_features(r, pack_feature);
}
