/* Lists and prices the useful cuts that a table's pins allow. */
#include "plan/search/candidates.h"

/* Every number of portions up to this is tried. A table gets at most this many portions for each
 * rank that its work or memory would fill. */
enum { FEW_PORTIONS = 8 };

typedef struct lister {
    arena *memory;
    const plan_request *request;
    int64_t index;
    const sb_table *table;
    candidate_list *list;
    int rank_count; /* that the table may use at once */

    arena *scratch;
    table_plan trial;
    load *loads; /* for each portion of the trial */
} lister;

static const work_curve *curve_of(const lister *l)
{
    return &l->request->statistics.tables[l->index].curve;
}

static int compare_portions(const void *first, const void *second)
{
    const priced_portion *a = first;
    const priced_portion *b = second;
    int order = compare_doubles(&b->price.ns, &a->price.ns);
    return order ? order : a->number - b->number;
}

/* Equal blocks of a table without skew all cost the same, so one stands for all. */
static bool has_equal_portions(const lister *l, cut how)
{
    return how.style == CUT_EQUAL_ROWS && !curve_of(l)->is_skewed &&
           l->table->rows <= MAX_SHARD_ROWS;
}

static sb_status price_cut(lister *l, candidate *c)
{
    int count = c->cut.portion_count;
    bool is_even = has_equal_portions(l, c->cut);
    load common = {0};
    if (is_even) {
        cost_of_even_blocks(l->request, l->index, count, &common, l->loads);
    } else {
        SB_TRY(cut_table(l->scratch, l->table, curve_of(l), c->cut, &l->trial));
        memset(l->loads, 0, (size_t)count * sizeof *l->loads);
        cost_of_table(l->request, l->index, &l->trial, &common, l->loads);
    }
    c->common = price_of(&common);
    SB_TRY(RESERVE(l->memory, c->portions, count));
    for (int i = 0; i < count; i++) {
        price own = is_even && i > 0 ? c->portions->price : price_of(&l->loads[i]);
        c->portions[i] = (priced_portion){own, i};
        c->all_portions = (price){c->all_portions.ns + own.ns, c->all_portions.bytes + own.bytes};
        c->most_bytes = fmax(c->most_bytes, own.bytes);
    }
    if (!is_even) {
        qsort(c->portions, (size_t)count, sizeof *c->portions, compare_portions);
    }
    return SB_OK;
}

static sb_status add_candidate(lister *l, candidate c)
{
    SB_TRY(RESERVE(l->memory, l->list->items, l->list->count + 1));
    l->list->items[l->list->count++] = c;
    return SB_OK;
}

/* A cut that fits in one node is also listed as confined to a node. That comes first, and so wins a
 * tie. */
static sb_status add_cut(lister *l, cut_style style, int64_t portion_count)
{
    const cluster *c = &l->request->cluster;
    candidate added = {{style, (int)portion_count}, .in_one_node = l->table->one_node};
    SB_TRY(price_cut(l, &added));
    bool is_pinned = added.in_one_node || l->list->is_allowed;
    bool fits_a_node = portion_count <= c->rank_count / c->node_count;
    if (c->node_count > 1 && portion_count > 1 && fits_a_node && !is_pinned) {
        candidate confined = added;
        confined.in_one_node = true;
        SB_TRY(add_candidate(l, confined));
    }
    return add_candidate(l, added);
}

static sb_status add_row_cuts(lister *l, int64_t portion_count)
{
    if (!curve_of(l)->is_skewed || portion_count == 1) {
        return add_cut(l, CUT_EQUAL_ROWS, portion_count);
    }
    SB_TRY(add_cut(l, CUT_EQUAL_WORK, portion_count));
    return add_cut(l, CUT_NESTED, portion_count);
}

/* 1, 2, ... 8, 12, 16, 24, 32 and so on, and `most` itself. */
static int64_t next_count(int64_t count, int64_t most)
{
    bool is_power_of_two = (count & (count - 1)) == 0;
    int64_t next = count + (count < FEW_PORTIONS ? 1 : count / (is_power_of_two ? 2 : 3));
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

/* Each replica must fit an equal part of the all-reduce's limit, so that any set of them fits. */
static bool may_replicate(const lister *l)
{
    const sb_table *table = l->table;
    return l->rank_count > 1 && table_is_free(table) && !table->keyed &&
           replica_floats(table->rows, table->dim) <= MAX_REPLICA_FLOATS / l->request->tables.count;
}

/* `fair_ns` is a rank's share of all tables' work. */
static sb_status add_auto_candidates(lister *l, double fair_ns)
{
    const plan_request *request = l->request;
    double shares = fmax(l->list->whole.ns / fair_ns,
                         l->list->whole.bytes / (double)cluster_least_memory(&request->cluster));
    int64_t most = (int64_t)fmin(l->rank_count, FEW_PORTIONS * fmax(ceil(shares), 1));
    int64_t most_blocks = min64(most, most_blocks_of(l->table));
    SB_TRY(add_cut(l, CUT_WHOLE, 1));
    for (int64_t count = 2; count <= most_blocks; count = next_count(count, most_blocks)) {
        SB_TRY(add_row_cuts(l, count));
    }
    /* Strips that waste cache lines, or add a collective to the step, are taken only when the job
     * asks for columns. */
    if (!shares_squares(request, l->index, 2)) {
        SB_TRY(add_column_cuts(l, 2, min64(most, l->table->dim / LINE_FLOATS)));
    }
    return may_replicate(l) ? add_cut(l, CUT_REPLICA, 0) : SB_OK;
}

static sb_status add_candidates(lister *l, double fair_ns)
{
    const sb_table *table = l->table;
    int64_t most_strips = min64(l->rank_count, table->dim);
    int64_t least_strips = table->ranks || table->one_node
                               ? most_strips
                               : min64(most_strips, max64(2, table->dim / LINE_FLOATS));
    switch (table->sharding) {
    case SB_SHARDING_TABLE_WISE:
        return add_cut(l, CUT_WHOLE, 1);
    case SB_SHARDING_ROW_WISE:
        return add_row_cuts(l, min64(l->rank_count, most_blocks_of(table)));
    case SB_SHARDING_COLUMN_WISE:
        return add_column_cuts(l, least_strips, most_strips);
    case SB_SHARDING_DATA_PARALLEL:
        return add_cut(l, CUT_REPLICA, 0);
    default:
        return add_auto_candidates(l, fair_ns);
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
    if (l->table->ranks) {
        SB_TRY(RESERVE(l->memory, is_allowed, c->rank_count));
    }
    SB_TRY(RESERVE(&scratch, counts, c->node_count));
    for (int64_t i = 0; is_allowed && i < l->table->rank_count; i++) {
        is_allowed[l->table->ranks[i]] = true;
    }
    l->list->is_allowed = is_allowed;
    l->rank_count = 0;
    for (int rank = 0; rank < c->rank_count; rank++) {
        int *count = &counts[l->table->one_node ? c->nodes[rank] : 0];
        *count += !is_allowed || is_allowed[rank];
        l->rank_count = (int)max64(l->rank_count, *count);
    }
    return SB_OK;
}

static void select_table(lister *l, candidate_list *candidates, int64_t table)
{
    l->index = table;
    l->table = &l->request->tables.tables[table];
    l->list = &candidates[table];
}

sb_status candidates_create(arena *memory, const plan_request *request, bool keeps_free_whole,
                            candidate_list **candidates)
{
    SCOPED_ARENA(scratch);
    lister l = {memory, request, .scratch = &scratch};
    double fair_ns = 1;
    SB_TRY(RESERVE(memory, *candidates, request->tables.count));
    SB_TRY(RESERVE(&scratch, l.loads, request->cluster.rank_count));
    for (int64_t t = 0; t < request->tables.count; t++) {
        candidate whole = {.cut = {CUT_WHOLE, 1}};
        select_table(&l, *candidates, t);
        SB_TRY(price_cut(&l, &whole));
        l.list->whole = whole.all_portions;
        fair_ns += whole.all_portions.ns / request->cluster.rank_count;
    }
    for (int64_t t = 0; t < request->tables.count; t++) {
        select_table(&l, *candidates, t);
        SB_TRY(allow_ranks(&l));
        SB_TRY(keeps_free_whole && table_is_free(l.table) ? add_cut(&l, CUT_WHOLE, 1)
                                                          : add_candidates(&l, fair_ns));
    }
    return SB_OK;
}
