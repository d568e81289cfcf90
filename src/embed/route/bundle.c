/* Groups a home's parcels by node, and unites the bags of each group. */
#include "embed/route/bundle.h"

#include "base/bits.h"

/* What a bag of a parcel costs, in floats moved. */
enum { BAG_WORK = 8 };

/* A thread's, with an entry for each bag of a feature. The bits are zeros between uses. */
typedef struct bag_marks {
    uint64_t *is_in_bundle;
    uint32_t *places;
} bag_marks;

typedef struct bundler {
    parcel *bundles;
    uint32_t *bags;   /* behind those of the bundles that have several parcels */
    parcel **by_node; /* while a feature's parcels are grouped; otherwise NULL */
    bag_marks *marks;
} bundler;

static sb_status reserve(arena *memory, route *r)
{
    int64_t most_bags = 0;
    int64_t sent_bags = 0;
    for (const parcel *p = r->parcels[HOME].items; p < parcels_end(r->parcels[HOME]); p++) {
        most_bags = max64(most_bags, r->feature_routes[p->feature_route].feature->bags.bag_count);
        sent_bags += p->bag_count;
    }
    SB_TRY(RESERVE(memory, r->bundler, 1));
    bundler *b = r->bundler;
    SB_TRY(RESERVE_AMPLY(memory, b->bundles, r->parcels[HOME].count));
    SB_TRY(RESERVE_AMPLY(memory, b->bags, sent_bags));
    SB_TRY(RESERVE(memory, b->by_node, r->context->nodes.count));
    SB_TRY(RESERVE(memory, b->marks, r->team.size));
    for (int thread = 0; thread < r->team.size; thread++) {
        SB_TRY(RESERVE_AMPLY(memory, b->marks[thread].is_in_bundle, bit_words(most_bags)));
        SB_TRY(RESERVE_AMPLY(memory, b->marks[thread].places, most_bags));
    }
    return SB_OK;
}

/* Until its bags are listed, a bundle's bag_count is the sum of its parcels'. */
static void group_feature(const route *r, feature_route *f)
{
    for (parcel *p = f->parcels.items; p < parcels_end(f->parcels); p++) {
        parcel **bundle = &r->bundler->by_node[r->context->nodes.node_of[p->peer]];
        if (*bundle) {
            p->has_places = (*bundle)->next->has_places = true;
        } else {
            *bundle = &f->bundles.items[f->bundles.count++];
            **bundle = (parcel){p->table, passage_toward_owner(&r->ids, p->peer), .dim = p->dim};
        }
        (*bundle)->bag_count += p->bag_count;
        p->next = (*bundle)->next;
        (*bundle)->next = p;
    }
}

sb_status bundles_group(arena *memory, route *r)
{
    SB_TRY(reserve(memory, r));
    uint32_t *bags = r->bundler->bags;
    r->bundles = (parcel_list){r->bundler->bundles, 0};
    for (feature_route *f = r->feature_routes; f < r->feature_routes + r->feature_route_count;
         f++) {
        f->bundles = (parcel_list){parcels_end(r->bundles), 0};
        group_feature(r, f);
        r->bundles.count += f->bundles.count;
        for (parcel *bundle = f->bundles.items; bundle < parcels_end(f->bundles); bundle++) {
            r->bundler->by_node[r->context->nodes.node_of[bundle->peer]] = NULL;
            bundle->bags = bags;
            bags += bundle->bag_count;
        }
    }
    return SB_OK;
}

static void unite_bags(parcel *bundle, int64_t feature_bags, bag_marks marks)
{
    for (const parcel *p = bundle->next; p; p = p->next) {
        for (uint32_t i = 0; i < p->bag_count; i++) {
            bit_set(marks.is_in_bundle, p->bags[i]);
        }
    }
    uint32_t count = 0;
    for (int64_t word = 0; word < bit_words(feature_bags); word++) {
        while (marks.is_in_bundle[word]) {
            int64_t bag = bit_take_lowest(marks.is_in_bundle, word);
            marks.places[bag] = count;
            bundle->bags[count++] = (uint32_t)bag;
        }
    }
    bundle->bag_count = count;
    for (const parcel *p = bundle->next; p; p = p->next) {
        for (uint32_t i = 0; i < p->bag_count; i++) {
            p->places[i] = marks.places[p->bags[i]];
        }
    }
}

static void list_bags(const void *subject, task t)
{
    const route *r = subject;
    const feature_route *f = &r->feature_routes[t.item];
    for (parcel *bundle = f->bundles.items; bundle < parcels_end(f->bundles); bundle++) {
        if (bundle->next->has_places) {
            unite_bags(bundle, f->feature->bags.bag_count, r->bundler->marks[t.thread]);
        } else {
            bundle->bags = bundle->next->bags;
        }
    }
}

static int64_t work_to_list(const void *subject, int64_t item)
{
    return ((const route *)subject)->feature_routes[item].feature->bags.ids.count * BAG_WORK;
}

void bundles_list_bags(const route *r)
{
    team_run(r->team,
             (task_list){list_bags, work_to_list, r, .item_count = r->feature_route_count});
}
