/* A strong input may well tell high amounts from low ones. A leak tells the amount itself, as it
 * does in another unit, or is cut from it, as "liked" is from a rating. */
#include "starter/graded_leaks.h"

#include "starter/correlation.h"

enum { MIN_ROWS = 100, MIN_ROWS_IN_A_GROUP = 4, MAX_RANGES = 2000, MAX_STATUSES = 100 };
enum { MIN_ROWS_BESIDE_A_CUT = 40, WIDE_GAP = 10, MAX_BUCKETS = 5 };

/* The share of the variance of the label's ranks that a leak leaves unexplained. A column that is
 * so close errs on the side of the median in about 2% of the rows. */
static const double MOST_UNEXPLAINED = 0.004;

/* The ranks of the label in some rows. */
typedef struct rank_sums {
    double rows, sum, squares;
} rank_sums;

static void add_ranks(rank_sums *to, rank_sums more)
{
    *to = (rank_sums){to->rows + more.rows, to->sum + more.sum, to->squares + more.squares};
}

static double squared_deviations(rank_sums s)
{
    return s.rows > 0 ? s.squares - s.sum * s.sum / s.rows : 0;
}

/* A row's class is the rank of its number, or its value if the column has no order. */
static int64_t class_of(const role *r, int64_t row)
{
    return r->order.distinct > 0 ? ranking_of_row(&r->order, row) : r->column->cells[row];
}

/* Equal labels share their middle rank. Returns the correlation of ranks and classes. */
static double sum_ranks(const role *r, const excerpt_label *label, rank_sums *by_class)
{
    const graded_row *rows = label->graded;
    int64_t count = outcomes_known(label->total);
    pair_sums pairs = {0};
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && rows[end].number == rows[first].number) {
            end++;
        }
        double rank = (double)(first + end) / (double)count - 1;
        for (int64_t i = first; i < end; i++) {
            int64_t class = class_of(r, rows[i].row);
            add_ranks(&by_class[class], (rank_sums){1, rank, rank * rank});
            pair_sums_add(&pairs, (double)class, rank);
        }
    }
    return pair_sums_correlation(pairs);
}

/* Compares the variance within groups of rows with that of all. A group is as many neighbouring
 * classes as it takes to have `least_rows`. */
static bool explains_ranks(const rank_sums *by_class, int64_t class_count, int64_t least_rows)
{
    rank_sums all = {0};
    rank_sums group = {0};
    double within = 0;
    double groups = 0;
    for (int64_t i = 0; i < class_count; i++) {
        add_ranks(&all, by_class[i]);
        add_ranks(&group, by_class[i]);
        if (group.rows >= (double)least_rows || i == class_count - 1) {
            within += squared_deviations(group);
            groups += group.rows > 0;
            group = (rank_sums){0};
        }
    }
    return groups <= all.rows / 2 &&
           within / (all.rows - groups) < MOST_UNEXPLAINED * squared_deviations(all) / all.rows;
}

static sb_status tells_amount(const role *r, const excerpt_label *label, graded_leak *found)
{
    SCOPED_ARENA(scratch);
    bool has_order = r->order.distinct > 0;
    int64_t class_count = has_order ? r->order.distinct + 1 : column_value_count(r->column);
    int64_t least_rows = max64(outcomes_known(label->total) / MAX_RANGES, MIN_ROWS_IN_A_GROUP);
    rank_sums *by_class = NULL;
    SB_TRY(RESERVE(&scratch, by_class, class_count));
    bool rises_or_falls = fabs(sum_ranks(r, label, by_class)) > 0.8 && has_order;
    if (explains_ranks(by_class, class_count, has_order ? least_rows : 1)) {
        *found = rises_or_falls || class_count <= MAX_STATUSES ? GRADED_LEAKS : GRADED_MAY_LEAK;
    }
    return SB_OK;
}

/* Whether there is a threshold on the label such that each value occurs on only one side of it.
 * Cars cost more than bicycles too, but with a gap between them. */
static bool is_cut_from(const excerpt_column *c, const excerpt_label *label)
{
    const graded_row *rows = label->graded;
    int64_t count = outcomes_known(label->total);
    int64_t margin = max64(count / 20, MIN_ROWS_BESIDE_A_CUT);
    double widest_gap =
        WIDE_GAP * (rows[count - 1].number - rows[0].number) / (double)label->grades;
    int64_t last_place[MAX_STATUSES + 1] = {0};
    for (int64_t i = 0; i < count; i++) {
        last_place[c->cells[rows[i].row]] = i;
    }
    int64_t reach = 0;
    for (int64_t i = 0; i < count - margin; i++) {
        double gap = rows[i + 1].number - rows[i].number;
        reach = max64(reach, last_place[c->cells[rows[i].row]]);
        if (reach == i && i + 1 >= margin && gap > 0 &&
            (gap <= widest_gap || rows[i].number == 0)) {
            return true;
        }
    }
    return false;
}

sb_status graded_leak_find(const role *r, const excerpt_label *label, graded_leak *found)
{
    int64_t rows = outcomes_known(label->total);
    *found = GRADED_NO_LEAK;
    if (rows < MIN_ROWS || label->total.of[POSITIVE] == 0 || r->kind == KIND_TIME) {
        return SB_OK;
    }
    if (column_distinct(r->column) <= min64(MAX_STATUSES, rows / 10) &&
        is_cut_from(r->column, label)) {
        *found = column_distinct(r->column) <= MAX_BUCKETS ? GRADED_LEAKS : GRADED_MAY_LEAK;
    }
    return *found == GRADED_LEAKS ? SB_OK : tells_amount(r, label, found);
}
