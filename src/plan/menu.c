/* Lists the cuts that a table's pins allow and that could be of use, and prices them. */
#include "plan/menu.h"

/* Narrower strips waste cache lines, so the planner takes them only when told to cut by columns. */
/* Every number of pieces is tried up to this, and beyond it as many for each fair share. */
enum { FEW_PIECES = 8 };

typedef struct lister {
    arena *memory;
    const plan_request *request;
    int64_t index;
    const sb_table *table;
    menu *menu;
    int rank_count; /* that it may use */

    arena *scratch;
    table_plan trial;
    load *loads; /* for each piece of the trial */
} lister;

static price price_of(const load *l)
{
    return (price){ceil(load_ns(l)), ceil(load_bytes(l))};
}

static int compare_pieces(const void *first, const void *second)
{
    const priced_piece *a = first;
    const priced_piece *b = second;
    int order = compare_doubles(&b->price.ns, &a->price.ns);
    return order ? order : a->number - b->number;
}

static sb_status price_cut(lister *l, choice *c)
{
    const work_curve *curve = &l->request->statistics.tables[l->index].curve;
    int count = c->cut.piece_count;
    bool is_even =
        c->cut.style == CUT_EQUAL_ROWS && !curve->is_skewed && l->table->rows <= MAX_SHARD_ROWS;
    load common = {0};
    if (is_even) {
        cost_of_even_blocks(l->request, l->index, count, &common, l->loads);
    } else {
        SB_TRY(cut_table(l->scratch, l->table, curve, c->cut, &l->trial));
        memset(l->loads, 0, (size_t)count * sizeof *l->loads);
        cost_of_table(l->request, l->index, &l->trial, &common, l->loads);
    }
    c->common = price_of(&common);
    SB_TRY(RESERVE(l->memory, c->pieces, count));
    for (int i = 0; i < count; i++) {
        price own = is_even && i > 0 ? c->pieces->price : price_of(&l->loads[i]);
        c->pieces[i] = (priced_piece){own, i};
        c->all_pieces = (price){c->all_pieces.ns + own.ns, c->all_pieces.bytes + own.bytes};
        c->most_bytes = fmax(c->most_bytes, own.bytes);
    }
    qsort(c->pieces, is_even ? 0 : (size_t)count, sizeof *c->pieces, compare_pieces);
    return SB_OK;
}

static sb_status add_choice(lister *l, choice c)
{
    SB_TRY(RESERVE(l->memory, l->menu->choices, l->menu->count + 1));
    l->menu->choices[l->menu->count++] = c;
    return SB_OK;
}

/* A cut that a node's ranks can hold comes first within one node, and so wins a tie. */
static sb_status add_cut(lister *l, cut_style style, int64_t piece_count)
{
    const cluster *c = &l->request->cluster;
    choice added = {{style, (int)piece_count}, .in_one_node = l->table->one_node};
    SB_TRY(price_cut(l, &added));
    if (!added.in_one_node && c->node_count > 1 && piece_count > 1 && !l->menu->is_allowed &&
        piece_count <= c->rank_count / c->node_count) {
        choice confined = added;
        confined.in_one_node = true;
        SB_TRY(add_choice(l, confined));
    }
    return add_choice(l, added);
}

static sb_status add_row_cuts(lister *l, int64_t piece_count)
{
    if (!l->request->statistics.tables[l->index].curve.is_skewed || piece_count == 1) {
        return add_cut(l, CUT_EQUAL_ROWS, piece_count);
    }
    SB_TRY(add_cut(l, CUT_EQUAL_WORK, piece_count));
    return add_cut(l, CUT_NESTED, piece_count);
}

/* 1, 2, ... 8, 12, 16, 24, 32 and so on, and `most` itself. */
static int64_t next_count(int64_t count, int64_t most)
{
    bool is_power_of_two = (count & (count - 1)) == 0;
    int64_t next = count + (count < FEW_PIECES ? 1 : count / (is_power_of_two ? 2 : 3));
    return count < most ? min64(next, most) : next;
}

static sb_status add_column_cuts(lister *l, int64_t least, int64_t most)
{
    for (int64_t count = least; count <= most; count = next_count(count, most)) {
        SB_TRY(add_cut(l, CUT_COLUMNS, count));
    }
    return SB_OK;
}

static int64_t most_blocks_of(const sb_table *table)
{
    return table->keyed ? group_count(table->rows) : table->rows;
}

static sb_status add_free_choices(lister *l, double fair_ns)
{
    const plan_request *request = l->request;
    double shares = fmax(l->menu->whole.ns / fair_ns,
                         l->menu->whole.bytes / (double)cluster_least_memory(&request->cluster));
    int64_t most = (int64_t)fmin(l->rank_count, FEW_PIECES * fmax(ceil(shares), 1));
    int64_t most_blocks = min64(most, most_blocks_of(l->table));
    SB_TRY(add_cut(l, CUT_WHOLE, 1));
    for (int64_t count = 2; count <= most_blocks; count = next_count(count, most_blocks)) {
        SB_TRY(add_row_cuts(l, count));
    }
    SB_TRY(add_column_cuts(l, 2, min64(most, l->table->dim / LINE_FLOATS)));
    /* A small share of the all-reduce's limit for each table keeps any choice of them within it. */
    bool may_replicate =
        l->rank_count > 1 && !l->menu->is_allowed && !l->table->one_node && !l->table->keyed &&
        replica_floats(l->table->rows, l->table->dim) <= MAX_REPLICA_FLOATS / request->tables.count;
    return may_replicate ? add_cut(l, CUT_REPLICA, 0) : SB_OK;
}

static sb_status add_choices(lister *l, double fair_ns)
{
    const sb_table *table = l->table;
    int64_t most_strips = min64(l->rank_count, table->dim);
    bool is_pinned = l->menu->is_allowed || table->one_node;
    switch (table->sharding) {
    case SB_SHARDING_TABLE_WISE:
        return add_cut(l, CUT_WHOLE, 1);
    case SB_SHARDING_ROW_WISE:
        return add_row_cuts(l, min64(l->rank_count, most_blocks_of(table)));
    case SB_SHARDING_COLUMN_WISE:
        return add_column_cuts(
            l, is_pinned ? most_strips : min64(most_strips, max64(2, table->dim / LINE_FLOATS)),
            most_strips);
    case SB_SHARDING_DATA_PARALLEL:
        return add_cut(l, CUT_REPLICA, 0);
    default:
        return add_free_choices(l, fair_ns);
    }
}

/* Sets which ranks the table may use, and how many of them at once. */
static sb_status allow_ranks(lister *l)
{
    const cluster *c = &l->request->cluster;
    l->rank_count = c->rank_count;
    if (!l->table->ranks && !l->table->one_node) {
        return SB_OK;
    }
    SCOPED_ARENA(scratch);
    bool *is_allowed = NULL;
    int *counts = NULL;
    SB_TRY(l->table->ranks ? RESERVE(l->memory, is_allowed, c->rank_count) : SB_OK);
    SB_TRY(RESERVE(&scratch, counts, c->node_count));
    for (int64_t i = 0; is_allowed && i < l->table->rank_count; i++) {
        is_allowed[l->table->ranks[i]] = true;
    }
    l->menu->is_allowed = is_allowed;
    l->rank_count = 0;
    for (int rank = 0; rank < c->rank_count; rank++) {
        int *count = &counts[l->table->one_node ? c->nodes[rank] : 0];
        *count += !is_allowed || is_allowed[rank];
        l->rank_count = (int)max64(l->rank_count, *count);
    }
    return SB_OK;
}

static void turn_to(lister *l, menu *menus, int64_t table)
{
    l->index = table;
    l->table = &l->request->tables.tables[table];
    l->menu = &menus[table];
}

sb_status menus_create(arena *memory, const plan_request *request, bool are_brief, menu **menus)
{
    SCOPED_ARENA(scratch);
    lister l = {memory, request, .scratch = &scratch};
    double fair_ns = 1;
    SB_TRY(RESERVE(memory, *menus, request->tables.count));
    SB_TRY(RESERVE(&scratch, l.loads, request->cluster.rank_count));
    for (int64_t t = 0; t < request->tables.count; t++) {
        choice whole = {.cut = {CUT_WHOLE, 1}};
        turn_to(&l, *menus, t);
        SB_TRY(price_cut(&l, &whole));
        l.menu->whole = whole.all_pieces;
        fair_ns += whole.all_pieces.ns / request->cluster.rank_count;
    }
    for (int64_t t = 0; t < request->tables.count; t++) {
        turn_to(&l, *menus, t);
        SB_TRY(allow_ranks(&l));
        SB_TRY(are_brief && table_is_free(l.table) ? add_cut(&l, CUT_WHOLE, 1)
                                                   : add_choices(&l, fair_ns));
    }
    return SB_OK;
}
