/* Local search by threshold accepting. A move takes a few tables out of the layout and adds them
 * again. Early on, a slightly worse plan is accepted too, to escape local minima. */
#include "base/random.h"
#include "plan/search/placers.h"

enum { MOVES_PER_TABLE = 2000, MAX_MOVES = 20000, MAX_MOVED = 4 };

/* A move takes time in proportion to the ranks, so many ranks get fewer. */
enum { RANK_MOVES = 1000000, RANK_MOVES_PER_TABLE = 3000 };

/* The weight of all ranks' root mean square time, which guides the search when several tie as
 * slowest. */
static const double WEIGHT_OF_THE_REST = 0.1;

/* The weight of the ranks' memory use: of two plans about as fast, the more even one is safer. */
static const double WEIGHT_OF_FULLNESS = 0.01;

/* Scales how much worse than the best a plan may be. It is divided by the square of the tables. */
static const double SLACK = 3;

/* The slack falls linearly, and reaches 0 after this fraction of the moves. */
static const double SLACK_PHASE = 0.7;

/* A move's allowance is the slowest rank's time, less a random number of steps of this fraction. */
static const double LEVEL_STEP = 0.02;
enum { LEVEL_STEPS = 8 };

/* One in this many moved tables takes a candidate at random, and one in as many avoids a rank. */
enum { DETOUR_ODDS = 4 };

/* The tables that a move takes out, and their selections before it. */
typedef struct move {
    uint64_t draws;
    int64_t tables[MAX_MOVED];
    selection before[MAX_MOVED];
    int count;
} move;

static int64_t draw(move *m, int64_t sides)
{
    return (int64_t)(random_bits(0, m->draws++) % (uint64_t)sides);
}

static double objective(const layout *l)
{
    const cluster *c = &l->request->cluster;
    double time_squares = 0;
    double fullness_squares = 0;
    for (int rank = 0; rank < c->rank_count; rank++) {
        double fullness = (l->own[rank].bytes + l->common.bytes) / (double)c->memory[rank];
        time_squares += l->own[rank].ns * l->own[rank].ns;
        fullness_squares += fullness * fullness;
    }
    double ns =
        layout_ns(l) + WEIGHT_OF_THE_REST * (l->common.ns + sqrt(time_squares / c->rank_count));
    return ns * (1 + WEIGHT_OF_FULLNESS * sqrt(fullness_squares / c->rank_count));
}

/* The next table from `first` on that has a portion on the slowest rank, or else `first`. */
static int64_t table_on_slowest(const layout *l, int64_t first)
{
    int slowest = l->order[l->request->cluster.rank_count - 1];
    int64_t table_count = l->request->tables.count;
    for (int64_t i = 0; i < table_count; i++) {
        const selection *s = &l->selections[(first + i) % table_count];
        for (int portion = 0; portion < s->candidate->cut.portion_count; portion++) {
            if (s->ranks[portion] == slowest) {
                return (first + i) % table_count;
            }
        }
    }
    return first;
}

static sb_status copy_selection(arena *memory, const selection *from, selection *to)
{
    SB_TRY(RESERVE(memory, to->ranks, from->candidate->cut.portion_count));
    memcpy(to->ranks, from->ranks, (size_t)from->candidate->cut.portion_count * sizeof *to->ranks);
    to->candidate = from->candidate;
    return SB_OK;
}

static sb_status remove_some(layout *l, move *m)
{
    int64_t table_count = l->request->tables.count;
    int64_t table = draw(m, table_count);
    table = draw(m, 2) ? table_on_slowest(l, table) : table;
    m->count = 0;
    for (int64_t left = 1 + draw(m, MAX_MOVED); left > 0; left--) {
        if (l->selections[table].candidate) {
            SB_TRY(copy_selection(l->memory, &l->selections[table], &m->before[m->count]));
            m->tables[m->count++] = table;
            layout_remove(l, table);
        }
        table = draw(m, table_count);
    }
    return SB_OK;
}

/* Adds the move's tables again. Some take a random candidate or avoid a random rank, so that they
 * do not return to where they were. */
static sb_status add_anew(layout *l, move *m, double level, bool *has_added)
{
    int64_t first = draw(m, MAX_MOVED);
    *has_added = true;
    for (int i = 0; *has_added && i < m->count; i++) {
        int64_t table = m->tables[(first + i) % m->count];
        range tried = {0, l->candidates[table].count};
        if (draw(m, DETOUR_ODDS) == 0) {
            tried.begin = draw(m, tried.end);
            tried.end = tried.begin + 1;
        }
        l->excluded_rank =
            draw(m, DETOUR_ODDS) == 0 ? (int)draw(m, l->request->cluster.rank_count) : -1;
        SB_TRY(greedy_add(l, table, tried, (allowance){.level = level}));
        *has_added = l->selections[table].candidate != NULL;
    }
    return SB_OK;
}

static sb_status restore(layout *l, int64_t table, const selection *s)
{
    if (l->selections[table].candidate) {
        layout_remove(l, table);
    }
    return layout_add(l, table, s->candidate, s->ranks);
}

/* Makes a move, and undoes it unless the objective ends below `ceiling`. */
static sb_status try_move(layout *l, move *m, double ceiling)
{
    double level = (layout_ns(l) - l->common.ns) * (1 - LEVEL_STEP * (double)draw(m, LEVEL_STEPS));
    bool has_added = false;
    SB_TRY(remove_some(l, m));
    SB_TRY(add_anew(l, m, level, &has_added));
    if (has_added && objective(l) < ceiling) {
        return SB_OK;
    }
    for (int i = 0; i < m->count; i++) {
        SB_TRY(restore(l, m->tables[i], &m->before[i]));
    }
    return SB_OK;
}

/* The best plan so far. */
typedef struct best_plan {
    double objective;
    selection *selections;
    int64_t *moved; /* the tables moved since that plan, with repeats */
    int64_t moved_count;
} best_plan;

static sb_status note_move(const layout *l, const move *m, best_plan *best)
{
    SB_TRY(RESERVE(l->memory, best->moved, best->moved_count + m->count));
    memcpy(best->moved + best->moved_count, m->tables, (size_t)m->count * sizeof *m->tables);
    best->moved_count += m->count;
    double reached = objective(l);
    if (reached < best->objective) {
        for (const int64_t *t = best->moved; t < best->moved + best->moved_count; t++) {
            SB_TRY(copy_selection(l->memory, &l->selections[*t], &best->selections[*t]));
        }
        best->objective = reached;
        best->moved_count = 0;
    }
    return SB_OK;
}

sb_status search_improve(layout *l)
{
    int64_t table_count = l->request->tables.count;
    int rank_count = l->request->cluster.rank_count;
    int64_t move_count = min64(min64(MOVES_PER_TABLE * table_count, MAX_MOVES),
                               (RANK_MOVES + RANK_MOVES_PER_TABLE * table_count) / rank_count);
    best_plan best = {.objective = objective(l)};
    move m = {0};
    SB_TRY(RESERVE(l->memory, best.selections, table_count));
    for (int64_t t = 0; t < table_count; t++) {
        SB_TRY(copy_selection(l->memory, &l->selections[t], &best.selections[t]));
    }
    for (int64_t i = 0; rank_count > 1 && i < move_count; i++) {
        double slack = SLACK / (double)(table_count * table_count) *
                       fmax(SLACK_PHASE - (double)i / (double)move_count, 0);
        SB_TRY(try_move(l, &m, fmax(objective(l), best.objective * (1 + slack))));
        SB_TRY(note_move(l, &m, &best));
    }
    for (int64_t t = 0; t < table_count; t++) {
        SB_TRY(restore(l, t, &best.selections[t]));
    }
    return SB_OK;
}
