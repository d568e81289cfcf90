/* Keeps a sample in bounded memory, and finds its quantiles in whole numbers, so that every rank
 * and processor finds the same. */
#include "data/encode/quantiles.h"

#include <string.h>

#include "base/numbers.h"
#include "base/random.h"

/* Far more than there are levels, so that as many distinct values as edges always fit. */
enum { ITEMS_FOR_EACH_EDGE = 1024 };

value_sample value_sample_for(int64_t parts)
{
    return (value_sample){.limit = ITEMS_FOR_EACH_EDGE * (parts + 1)};
}

static sb_status put(arena *memory, value_sample *s, counted_value added)
{
    uint64_t bits = 0;
    int64_t known = s->index.count;
    int64_t number = 0;
    memcpy(&bits, &added.value, sizeof bits);
    SB_TRY(hash_index_add(memory, &s->index, random_bits(bits, (uint64_t)added.level), &number));
    if (number < known) {
        s->items[number].count += added.count;
        return SB_OK;
    }
    SB_TRY(RESERVE(memory, s->items, number + 1));
    s->items[number] = added;
    return SB_OK;
}

static sb_status raise_level(arena *memory, value_sample *s, int64_t level)
{
    int64_t count = s->index.count;
    s->level = level;
    hash_index_clear(&s->index);
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(s->items[i].level >= level ? put(memory, s, s->items[i]) : SB_OK);
    }
    return SB_OK;
}

static sb_status add(arena *memory, value_sample *s, counted_value added)
{
    SB_TRY(added.level >= s->level ? put(memory, s, added) : SB_OK);
    while (s->index.count > s->limit) {
        SB_TRY(raise_level(memory, s, s->level + 1));
    }
    return SB_OK;
}

sb_status value_sample_add(arena *memory, value_sample *s, double value, uint64_t draw)
{
    value += 0.0; /* -0 becomes 0 */
    return isnan(value) ? SB_OK
                        : add(memory, s, (counted_value){value, __builtin_clzll(draw | 1), 1});
}

span value_sample_items(const value_sample *s)
{
    return (span){(const char *)s->items, s->index.count * (int64_t)sizeof *s->items};
}

sb_status value_sample_merge(arena *memory, value_sample *s, int64_t level, span items)
{
    const counted_value *added = (const counted_value *)items.data;
    SB_TRY(level > s->level ? raise_level(memory, s, level) : SB_OK);
    for (int64_t i = 0; i < items.length / (int64_t)sizeof *added; i++) {
        SB_TRY(add(memory, s, added[i]));
    }
    return SB_OK;
}

/* Distinct values, rising. */
typedef struct distribution {
    const counted_value *items;
    int64_t count;
} distribution;

static distribution sort_values(value_sample *s)
{
    int64_t count = 0;
    if (s->index.count > 0) {
        qsort(s->items, (size_t)s->index.count, sizeof *s->items, compare_doubles);
    }
    for (int64_t i = 0; i < s->index.count; i++) {
        if (count > 0 && s->items[count - 1].value == s->items[i].value) {
            s->items[count - 1].count += s->items[i].count;
        } else {
            s->items[count++] = s->items[i];
        }
    }
    return (distribution){s->items, count};
}

/* With no finite value, it stands for the one value 0. */
static distribution finite_values(distribution d)
{
    static const counted_value zero = {.count = 1};
    if (d.count > 0 && isinf(d.items[0].value)) {
        d = (distribution){d.items + 1, d.count - 1};
    }
    d.count -= d.count > 0 && isinf(d.items[d.count - 1].value);
    return d.count > 0 ? d : (distribution){&zero, 1};
}

/* The values that are too frequent take one part each, and the others share the rest. So a part
 * has a count of `count` / `parts`. */
typedef struct fair_share {
    int64_t count;
    int64_t parts;
} fair_share;

static fair_share find_fair_share(distribution d, int64_t parts)
{
    fair_share share = {INT64_MAX, 1};
    for (int64_t before = -1; share.count != before;) {
        fair_share smaller = {0, parts};
        for (const counted_value *v = d.items; v < d.items + d.count; v++) {
            bool is_too_frequent = v->count * share.parts > share.count;
            smaller.count += is_too_frequent ? 0 : v->count;
            smaller.parts -= is_too_frequent;
        }
        before = share.count;
        share = smaller;
    }
    return share;
}

/* Gives the greatest value of each part. `d` may be empty if a value lies just before it. */
static void cut(distribution d, int64_t parts, double *ends)
{
    if (d.count <= parts) {
        for (int64_t i = 0; i < parts; i++) {
            ends[i] = d.items[min64(i, d.count - 1)].value;
        }
        return;
    }
    fair_share share = find_fair_share(d, parts);
    int64_t filled = 0;
    for (const counted_value *v = d.items; v < d.items + d.count; v++) {
        filled += min64(v->count * share.parts, share.count);
        if (filled >= share.count) {
            filled -= share.count;
            *ends++ = v->value;
        }
    }
}

static sb_status find_means(distribution d, const double *edges, int64_t pieces, float *means)
{
    SCOPED_ARENA(scratch);
    double *sums = NULL;
    int64_t total = 0;
    SB_TRY(RESERVE(&scratch, sums, pieces));
    for (const counted_value *v = d.items; v < d.items + d.count; v++) {
        pieces_fill(edges, pieces, v->value, means);
        for (int64_t k = 0; k < pieces; k++) {
            sums[k] += (double)v->count * means[k];
        }
        total += v->count;
    }
    for (int64_t k = 0; k < pieces; k++) {
        means[k] = (float)(sums[k] / (double)max64(total, 1));
    }
    return SB_OK;
}

sb_status quantiles_find_pieces(value_sample *s, int64_t pieces, double *edges, float *means)
{
    distribution all = sort_values(s);
    distribution finite = finite_values(all);
    edges[0] = finite.items[0].value;
    cut((distribution){finite.items + 1, finite.count - 1}, pieces, edges + 1);
    return find_means(all, edges, pieces, means);
}

void quantiles_find_buckets(value_sample *s, int64_t buckets, double *bounds)
{
    cut(finite_values(sort_values(s)), buckets, bounds);
}

/* It searches with no branch that depends on the value. */
int64_t bucket_of(const double *bounds, int64_t buckets, double value)
{
    int64_t first = 0;
    value = value < bounds[buckets - 1] ? value : bounds[buckets - 1];
    for (int64_t left = buckets; left > 1; left -= left / 2) {
        first += (bounds[first + left / 2 - 1] < value) * (left / 2);
    }
    return first;
}

void pieces_fill(const double *edges, int64_t pieces, double value, float *inputs)
{
    value = value < edges[pieces] ? value : edges[pieces];
    int own = (int)bucket_of(edges + 1, pieces, value);
#pragma omp simd
    for (int k = 0; k < (int)pieces; k++) {
        inputs[k] = (float)(k < own);
    }
    if (value > edges[own]) {
        inputs[own] = (float)((value - edges[own]) / (edges[own + 1] - edges[own]));
    }
}
