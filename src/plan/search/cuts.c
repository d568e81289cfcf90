/* Computes the shards for each style of cut. */
#include "plan/search/cuts.h"

#include "base/key_map.h"

typedef struct cutter {
    arena *memory;
    const sb_table *table;
    const work_curve *curve;
    table_plan *placement;
    const int64_t *quotas; /* the rows of each portion, which may be 0; NULL for equal rows */
    int64_t shard_count;
} cutter;

/* Adds the shards of a rectangle: none if it is empty, and several if it has over MAX_SHARD_ROWS. A
 * keyed table is cut only between groups. */
static sb_status add_rectangle(cutter *c, int portion, range rows, range columns)
{
    if (c->table->keyed) {
        rows =
            (range){group_bound(c->table->rows, rows.begin), group_bound(c->table->rows, rows.end)};
    }
    for (int64_t row = rows.begin; row < rows.end; row += MAX_SHARD_ROWS) {
        SB_TRY(RESERVE(c->memory, c->placement->shards, c->shard_count + 1));
        c->placement->shards[c->shard_count++] =
            (shard){portion, {row, min64(rows.end, row + MAX_SHARD_ROWS)}, columns};
    }
    c->placement->block_count = c->shard_count / c->placement->strip_count;
    return SB_OK;
}

static sb_status add_rows(cutter *c, int portion, range rows)
{
    return add_rectangle(c, portion, rows, (range){0, c->table->dim});
}

/* Strips are whole cache lines where there are enough of those. */
static sb_status cut_columns(cutter *c, int portion_count)
{
    int64_t dim = c->table->dim;
    int64_t unit = dim % LINE_FLOATS == 0 && dim / LINE_FLOATS >= portion_count ? LINE_FLOATS : 1;
    c->placement->strip_count = portion_count;
    for (int portion = 0; portion < portion_count; portion++) {
        range units = range_share(dim / unit, portion, portion_count);
        SB_TRY(add_rectangle(c, portion, (range){0, c->table->rows},
                             (range){units.begin * unit, units.end * unit}));
    }
    return SB_OK;
}

static double share_of(const cutter *c, int64_t begin, int64_t end)
{
    return curve_share(c->curve, CURVE_WORK, c->table->rows, (range){begin, end});
}

/* The share of the work in `quota` rows of `left`: `head` from its front, and any more from its
 * back. */
static double share_of_ends(const cutter *c, range left, int64_t head, int64_t quota)
{
    return share_of(c, left.begin, left.begin + head) +
           share_of(c, left.end - max64(quota - head, 0), left.end);
}

/* Bisects `heads`, ends included, for the head whose share just reaches the target, or else gives
 * the nearer end. It rounds up, or a very hot row would be left to the last portion. */
static int64_t find_head(const cutter *c, range left, range heads, int64_t quota, double target)
{
    bool rises =
        share_of_ends(c, left, heads.begin, quota) <= share_of_ends(c, left, heads.end, quota);
    int64_t below = rises ? heads.begin : heads.end;
    int64_t reaching = rises ? heads.end : heads.begin;
    if (share_of_ends(c, left, below, quota) >= target) {
        return below;
    }
    while (below - reaching > 1 || reaching - below > 1) {
        int64_t middle = (below + reaching) / 2;
        if (share_of_ends(c, left, middle, quota) >= target) {
            reaching = middle;
        } else {
            below = middle;
        }
    }
    return reaching;
}

static sb_status cut_equal_work(cutter *c, int portion_count)
{
    range left = {0, c->table->rows};
    for (int portion = 0; portion + 1 < portion_count; portion++) {
        range heads = {1, range_size(left) - (portion_count - portion - 1)};
        int64_t head = find_head(c, left, heads, 0,
                                 share_of(c, left.begin, left.end) / (portion_count - portion));
        SB_TRY(add_rows(c, portion, (range){left.begin, left.begin + head}));
        left.begin += head;
    }
    return add_rows(c, portion_count - 1, left);
}

static int64_t quota_of(const cutter *c, int portion, int portion_count)
{
    return c->quotas ? c->quotas[portion]
                     : range_size(range_share(c->table->rows, portion, portion_count));
}

/* Gives each portion a head and a tail of the remaining rows. If the work falls along the rows,
 * some split of its quota has the right share. The last portion's head and tail meet in one
 * range. */
static sb_status cut_nested(cutter *c, int portion_count)
{
    SCOPED_ARENA(scratch);
    range *tails = NULL;
    range left = {0, c->table->rows};
    int portions_left = 0; /* that have rows */
    SB_TRY(RESERVE(&scratch, tails, portion_count));
    for (int portion = 0; portion < portion_count; portion++) {
        portions_left += quota_of(c, portion, portion_count) > 0;
    }
    for (int portion = 0; portions_left > 0; portion++) {
        int64_t quota = quota_of(c, portion, portion_count);
        double target = share_of(c, left.begin, left.end) / portions_left;
        portions_left -= quota > 0;
        int64_t head =
            portions_left > 0 ? find_head(c, left, (range){0, quota}, quota, target) : quota;
        SB_TRY(add_rows(c, portion, (range){left.begin, left.begin + head}));
        tails[portion] = (range){left.end - (quota - head), left.end};
        left = (range){left.begin + head, tails[portion].begin};
    }
    for (int portion = portion_count - 1; portion >= 0; portion--) {
        SB_TRY(add_rows(c, portion, tails[portion]));
    }
    return SB_OK;
}

static sb_status cut_in_turn(cutter *c, int portion_count)
{
    range rows = {0, 0};
    for (int portion = 0; portion < portion_count; portion++) {
        rows = (range){rows.end, rows.end + quota_of(c, portion, portion_count)};
        SB_TRY(add_rows(c, portion, rows));
    }
    return SB_OK;
}

static sb_status cut_replica(cutter *c, int portion_count)
{
    (void)portion_count;
    return add_rows(c, EVERY_RANK, (range){0, c->table->rows});
}

static const struct {
    sb_sharding sharding;
    sb_status (*lay_out)(cutter *c, int portion_count);
} STYLES[] = {
    [CUT_WHOLE] = {SB_SHARDING_TABLE_WISE, cut_in_turn},
    [CUT_REPLICA] = {SB_SHARDING_DATA_PARALLEL, cut_replica},
    [CUT_COLUMNS] = {SB_SHARDING_COLUMN_WISE, cut_columns},
    [CUT_EQUAL_ROWS] = {SB_SHARDING_ROW_WISE, cut_in_turn},
    [CUT_EQUAL_WORK] = {SB_SHARDING_ROW_WISE, cut_equal_work},
    [CUT_NESTED] = {SB_SHARDING_ROW_WISE, cut_nested},
};

sb_status cut_table(arena *memory, const sb_table *table, const work_curve *curve, cut how,
                    table_plan *placement)
{
    *placement = (table_plan){STYLES[how.style].sharding, placement->shards, .strip_count = 1};
    return STYLES[how.style].lay_out(&(cutter){memory, table, curve, .placement = placement},
                                     how.portion_count);
}

sb_status cut_by_quotas(arena *memory, const sb_table *table, const work_curve *curve,
                        const int64_t *quotas, int portion_count, table_plan *placement)
{
    *placement = (table_plan){SB_SHARDING_ROW_WISE, placement->shards, .strip_count = 1};
    cutter c = {memory, table, curve, placement, .quotas = quotas};
    return curve->is_skewed ? cut_nested(&c, portion_count) : cut_in_turn(&c, portion_count);
}
