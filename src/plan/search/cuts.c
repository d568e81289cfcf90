/* Lays out the shards of each style. */
#include "plan/search/cuts.h"

#include "base/key_map.h"

typedef struct cutter {
    arena *memory;
    const sb_table *table;
    const work_curve *curve;
    table_plan *placement;
    const int64_t *quotas; /* the rows of each piece, of which some may have none; NULL for equal */
    int64_t shard_count;
} cutter;

/* Adds nothing for no rows, and several shards for more than one can have. A keyed table is cut
 * between groups. */
static sb_status add_rectangle(cutter *c, int piece, range rows, range columns)
{
    if (c->table->keyed) {
        rows =
            (range){group_bound(c->table->rows, rows.begin), group_bound(c->table->rows, rows.end)};
    }
    for (int64_t row = rows.begin; row < rows.end; row += MAX_SHARD_ROWS) {
        SB_TRY(RESERVE(c->memory, c->placement->shards, c->shard_count + 1));
        c->placement->shards[c->shard_count++] =
            (shard){piece, {row, min64(rows.end, row + MAX_SHARD_ROWS)}, columns};
    }
    c->placement->block_count = c->shard_count / c->placement->strip_count;
    return SB_OK;
}

static sb_status add_rows(cutter *c, int piece, range rows)
{
    return add_rectangle(c, piece, rows, (range){0, c->table->dim});
}

/* Strips are whole cache lines where there are enough of those. */
static sb_status cut_columns(cutter *c, int piece_count)
{
    int64_t dim = c->table->dim;
    int64_t unit = dim % LINE_FLOATS == 0 && dim / LINE_FLOATS >= piece_count ? LINE_FLOATS : 1;
    c->placement->strip_count = piece_count;
    for (int piece = 0; piece < piece_count; piece++) {
        range units = range_share(dim / unit, piece, piece_count);
        SB_TRY(add_rectangle(c, piece, (range){0, c->table->rows},
                             (range){units.begin * unit, units.end * unit}));
    }
    return SB_OK;
}

static double share_of(const cutter *c, int64_t begin, int64_t end)
{
    return curve_share(c->curve, CURVE_WORK, c->table->rows, (range){begin, end});
}

/* Of `left`, `head` rows from its front, and from its back as many as make up `quota`. */
static double share_of_ends(const cutter *c, range left, int64_t head, int64_t quota)
{
    return share_of(c, left.begin, left.begin + head) +
           share_of(c, left.end - max64(quota - head, 0), left.end);
}

/* Finds a head from `heads.begin` to `heads.end` whose share just reaches the target, or else the
 * nearer of the two. Reaching it matters: a very hot row would be left to the last piece. */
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

static sb_status cut_equal_work(cutter *c, int piece_count)
{
    range left = {0, c->table->rows};
    for (int piece = 0; piece + 1 < piece_count; piece++) {
        range heads = {1, range_size(left) - (piece_count - piece - 1)};
        int64_t head =
            find_head(c, left, heads, 0, share_of(c, left.begin, left.end) / (piece_count - piece));
        SB_TRY(add_rows(c, piece, (range){left.begin, left.begin + head}));
        left.begin += head;
    }
    return add_rows(c, piece_count - 1, left);
}

static int64_t quota_of(const cutter *c, int piece, int piece_count)
{
    return c->quotas ? c->quotas[piece]
                     : range_size(range_share(c->table->rows, piece, piece_count));
}

/* Where the work thins out along the rows, some head and tail together have the right share. The
 * last piece's two would meet, and so are one. */
static sb_status cut_nested(cutter *c, int piece_count)
{
    SCOPED_ARENA(scratch);
    range *tails = NULL;
    range left = {0, c->table->rows};
    int pieces_left = 0; /* that have rows */
    SB_TRY(RESERVE(&scratch, tails, piece_count));
    for (int piece = 0; piece < piece_count; piece++) {
        pieces_left += quota_of(c, piece, piece_count) > 0;
    }
    for (int piece = 0; pieces_left > 0; piece++) {
        int64_t quota = quota_of(c, piece, piece_count);
        double target = share_of(c, left.begin, left.end) / pieces_left;
        pieces_left -= quota > 0;
        int64_t head =
            pieces_left > 0 ? find_head(c, left, (range){0, quota}, quota, target) : quota;
        SB_TRY(add_rows(c, piece, (range){left.begin, left.begin + head}));
        tails[piece] = (range){left.end - (quota - head), left.end};
        left = (range){left.begin + head, tails[piece].begin};
    }
    for (int piece = piece_count - 1; piece >= 0; piece--) {
        SB_TRY(add_rows(c, piece, tails[piece]));
    }
    return SB_OK;
}

static sb_status cut_in_turn(cutter *c, int piece_count)
{
    range rows = {0, 0};
    for (int piece = 0; piece < piece_count; piece++) {
        rows = (range){rows.end, rows.end + quota_of(c, piece, piece_count)};
        SB_TRY(add_rows(c, piece, rows));
    }
    return SB_OK;
}

static sb_status cut_replica(cutter *c, int piece_count)
{
    (void)piece_count;
    return add_rows(c, EVERY_RANK, (range){0, c->table->rows});
}

static const struct {
    sb_sharding sharding;
    sb_status (*lay_out)(cutter *c, int piece_count);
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
                                     how.piece_count);
}

sb_status cut_by_quotas(arena *memory, const sb_table *table, const work_curve *curve,
                        const int64_t *quotas, int piece_count, table_plan *placement)
{
    *placement = (table_plan){SB_SHARDING_ROW_WISE, placement->shards, .strip_count = 1};
    cutter c = {memory, table, curve, placement, .quotas = quotas};
    return curve->is_skewed ? cut_nested(&c, piece_count) : cut_in_turn(&c, piece_count);
}
