/* Moves take a few tables off the board and seat them anew. One that makes the plan a little worse
 * stands too, at first, so that the search can leave a dead end. */
#include "plan/search.h"

#include "core/random.h"
#include "plan/greedy.h"

enum { MOVES_PER_TABLE = 2000, MAX_MOVES = 20000, MAX_MOVED = 4 };

/* A move takes time in proportion to the ranks, so many ranks get fewer. */
enum { RANK_MOVES = 1000000, RANK_MOVES_PER_TABLE = 3000 };

/* Keeps the search moving where several ranks are the slowest. */
static const double WEIGHT_OF_THE_REST = 0.1;

/* Of two plans that are about as fast, the one that fills no rank to the brim is the safer. */
static const double WEIGHT_OF_FULLNESS = 0.01;

/* How much worse than the best a plan may be at first, divided by the square of the tables. */
static const double SLACK = 3;

/* Some tables, and where they sat. */
typedef struct move {
    uint64_t draws;
    int64_t tables[MAX_MOVED];
    seat before[MAX_MOVED];
    int count;
} move;

static int64_t draw(move *m, int64_t sides)
{
    return (int64_t)(random_bits(0, m->draws++) % (uint64_t)sides);
}

static double objective(const board *b)
{
    const cluster *c = &b->request->cluster;
    double time_squares = 0;
    double fullness_squares = 0;
    for (int rank = 0; rank < c->rank_count; rank++) {
        double fullness = (b->own[rank].bytes + b->common.bytes) / (double)c->memory[rank];
        time_squares += b->own[rank].ns * b->own[rank].ns;
        fullness_squares += fullness * fullness;
    }
    double ns =
        board_ns(b) + WEIGHT_OF_THE_REST * (b->common.ns + sqrt(time_squares / c->rank_count));
    return ns * (1 + WEIGHT_OF_FULLNESS * sqrt(fullness_squares / c->rank_count));
}

/* The next table from `first` on that has a piece on the slowest rank, or else `first`. */
static int64_t table_on_slowest(const board *b, int64_t first)
{
    int slowest = b->order[b->request->cluster.rank_count - 1];
    int64_t table_count = b->request->tables.count;
    for (int64_t i = 0; i < table_count; i++) {
        const seat *s = &b->seats[(first + i) % table_count];
        for (int piece = 0; piece < s->choice->cut.piece_count; piece++) {
            if (s->ranks[piece] == slowest) {
                return (first + i) % table_count;
            }
        }
    }
    return first;
}

static sb_status copy_seat(arena *memory, const seat *from, seat *to)
{
    SB_TRY(RESERVE(memory, to->ranks, from->choice->cut.piece_count));
    memcpy(to->ranks, from->ranks, (size_t)from->choice->cut.piece_count * sizeof *to->ranks);
    to->choice = from->choice;
    return SB_OK;
}

static sb_status take_off(board *b, move *m)
{
    int64_t table_count = b->request->tables.count;
    int64_t table = draw(m, table_count);
    table = draw(m, 2) ? table_on_slowest(b, table) : table;
    m->count = 0;
    for (int64_t left = 1 + draw(m, MAX_MOVED); left > 0; left--, table = draw(m, table_count)) {
        if (b->seats[table].choice) {
            SB_TRY(copy_seat(b->memory, &b->seats[table], &m->before[m->count]));
            m->tables[m->count++] = table;
            board_unseat(b, table);
        }
    }
    return SB_OK;
}

/* Some tables take a choice at random, or shun a rank, to get out of what greed would repeat. */
static sb_status seat_anew(board *b, move *m, double level, bool *has_seated)
{
    int64_t first = draw(m, MAX_MOVED);
    *has_seated = true;
    for (int i = 0; *has_seated && i < m->count; i++) {
        int64_t table = m->tables[(first + i) % m->count];
        range choices = {0, b->menus[table].count};
        if (draw(m, 4) == 0) {
            choices.begin = draw(m, choices.end);
            choices.end = choices.begin + 1;
        }
        b->shunned = draw(m, 4) == 0 ? (int)draw(m, b->request->cluster.rank_count) : -1;
        SB_TRY(greedy_seat(b, table, choices, (allowance){.level = level}));
        *has_seated = b->seats[table].choice != NULL;
    }
    return SB_OK;
}

static sb_status reseat(board *b, int64_t table, const seat *s)
{
    if (b->seats[table].choice) {
        board_unseat(b, table);
    }
    return board_seat(b, table, s->choice, s->ranks);
}

/* Makes a move, and undoes it unless the objective ends below `ceiling`. */
static sb_status try_move(board *b, move *m, double ceiling)
{
    double level = (board_ns(b) - b->common.ns) * (1 - 0.02 * (double)draw(m, 8));
    bool has_seated = false;
    SB_TRY(take_off(b, m));
    SB_TRY(seat_anew(b, m, level, &has_seated));
    bool stands = has_seated && objective(b) < ceiling;
    for (int i = 0; !stands && i < m->count; i++) {
        SB_TRY(reseat(b, m->tables[i], &m->before[i]));
    }
    return SB_OK;
}

/* The best plan so far. */
typedef struct record {
    double objective;
    seat *seats;
    int64_t *moved; /* the tables that may sit elsewhere now, some of them more than once */
    int64_t moved_count;
} record;

static sb_status note_move(const board *b, const move *m, record *best)
{
    SB_TRY(RESERVE(b->memory, best->moved, best->moved_count + m->count));
    memcpy(best->moved + best->moved_count, m->tables, (size_t)m->count * sizeof *m->tables);
    best->moved_count += m->count;
    double reached = objective(b);
    for (; reached < best->objective && best->moved_count > 0; best->moved_count--) {
        int64_t table = best->moved[best->moved_count - 1];
        SB_TRY(copy_seat(b->memory, &b->seats[table], &best->seats[table]));
    }
    best->objective = fmin(best->objective, reached);
    return SB_OK;
}

sb_status search_improve(board *b)
{
    int64_t table_count = b->request->tables.count;
    int rank_count = b->request->cluster.rank_count;
    int64_t move_count = min64(min64(MOVES_PER_TABLE * table_count, MAX_MOVES),
                               (RANK_MOVES + RANK_MOVES_PER_TABLE * table_count) / rank_count);
    record best = {.objective = objective(b)};
    move m = {0};
    SB_TRY(RESERVE(b->memory, best.seats, table_count));
    for (int64_t t = 0; t < table_count; t++) {
        SB_TRY(copy_seat(b->memory, &b->seats[t], &best.seats[t]));
    }
    for (int64_t i = 0; rank_count > 1 && i < move_count; i++) {
        double slack = SLACK / (double)(table_count * table_count) *
                       fmax(0.7 - (double)i / (double)move_count, 0);
        SB_TRY(try_move(b, &m, fmax(objective(b), best.objective * (1 + slack))));
        SB_TRY(note_move(b, &m, &best));
    }
    for (int64_t t = 0; t < table_count; t++) {
        SB_TRY(reseat(b, t, &best.seats[t]));
    }
    return SB_OK;
}
