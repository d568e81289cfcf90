/* Tells quantities from ids and saved indexes. Whole numbers that could be either a quantity or ids
 * are used as both, which costs little; they lose the dense input only on good evidence. */
#include "starter/number_columns.h"

#include <float.h>

#include "source/values.h"
#include "starter/dependence.h"

enum { MIN_ROWS_OF_AN_INDEX = 20, MANY_REPEATS = 7, MAX_ORDERED_CODES = 100, FREQUENT = 5 };
enum { WIDE_GAP = 20 };

static bool read_number(span cell, const void *mark, double *number)
{
    mark_shown shown;
    return value_to_number(cell, *(const decimal_mark *)mark, number, &shown);
}

sb_status number_column_rank(const evidence *e, role *r)
{
    return ranking_create(e->memory, r->column, read_number, &e->excerpt->mark, &r->order);
}

/* As in 007. */
static bool has_leading_zeros(const excerpt_column *c)
{
    for (int64_t value = 1; value < column_value_count(c); value++) {
        span cell = column_value(c, value);
        int64_t digits = 0;
        for (int64_t i = 0; i < cell.length; i++) {
            digits += is_digit(cell.data[i]);
        }
        if (cell.data[0] == '0' && digits == cell.length && digits > 1) {
            return true;
        }
    }
    return false;
}

/* A double may lack their last digits, so that different ids can have one rank. */
static bool are_too_long(const ranking *order)
{
    return fmax(-ranking_quantile(order, 0.1), ranking_quantile(order, 0.9)) >= pow(10, DBL_DIG);
}

/* Whether they are like hashes or account numbers: huge, and spread evenly. */
static bool are_huge_and_even(const ranking *order)
{
    double least = ranking_least(order);
    double most = ranking_most(order);
    bool have_one_length = least >= 1e8 && most < 10 * least;
    bool fill_a_word = most > 1e9 && fabs(log2(most) - round(log2(most))) < 0.02 &&
                       order->numbers[order->distinct / 2].number > most / 4;
    return have_one_length || fill_a_word || (least < -1e8 && fabs(least + most) < most / 4);
}

/* An amount with many values repeats a little by chance, which is no reason for a table. */
static bool repeats_well(const data_excerpt *x, const ranking *order)
{
    int64_t frequent_cells = 0;
    int64_t commonest = 0;
    for (int64_t rank = 0; rank < order->distinct; rank++) {
        frequent_cells += order->numbers[rank].count >= FREQUENT ? order->numbers[rank].count : 0;
        commonest = max64(commonest, order->numbers[rank].count);
    }
    int64_t other_cells = order->filled - commonest;
    double repeats =
        (double)(other_cells + 1 - order->distinct) * (double)x->total_rows / (double)x->rows;
    return repeats >= 0.5 * (double)other_cells || frequent_cells - commonest > other_cells / 4;
}

/* As numbered users and items do. */
static bool fill_their_range(const ranking *order)
{
    return 10 * (double)order->distinct > ranking_most(order) - ranking_least(order);
}

static bool are_worth_a_table(const data_excerpt *x, const ranking *order, dependence label)
{
    if (are_too_long(order)) {
        return values_repeat(x, column_distinct(order->column), order->filled);
    }
    return order->distinct > 2 &&
           (repeats_well(x, order) || (label.is_on_values && fill_their_range(order)));
}

/* An item's price varies with the label as unevenly as the item does, and is still a quantity. */
static sb_status is_attribute(const data_excerpt *x, const excerpt_column *c, bool *is_one)
{
    *is_one = false;
    for (int64_t i = 0; !*is_one && i < x->entity_count; i++) {
        if (column_distinct(x->entities[i]) > column_distinct(c)) {
            SB_TRY(excerpt_determines(x, x->entities[i], c, is_one));
        }
    }
    return SB_OK;
}

/* Whether the numbers have no meaning as a quantity. */
static sb_status are_ids_alone(const evidence *e, const role *r, dependence label, bool *are_ids)
{
    const ranking *order = &r->order;
    bool may_be_quantity = false;
    if (are_huge_and_even(order) || are_too_long(order)) {
        *are_ids = !label.is_on_order;
        return SB_OK;
    }
    *are_ids = r->has_table && label.is_on_values && order->distinct > MAX_ORDERED_CODES &&
               (!label.is_on_order || fill_their_range(order));
    SB_TRY(*are_ids ? is_attribute(e->excerpt, r->column, &may_be_quantity) : SB_OK);
    *are_ids &= !may_be_quantity;
    return SB_OK;
}

/* The names that pandas and Arrow give to an index. Values cannot show one that restarts, as it
 * does after a concatenation. */
static bool is_named_as_index(const data_excerpt *x, const role *r)
{
    const char *name = r->column->name;
    return strncmp(name, "Unnamed: ", strlen("Unnamed: ")) == 0 ||
           strncmp(name, "__index_level_", strlen("__index_level_")) == 0 ||
           (name == x->leading && r->order.distinct > MAX_ORDERED_CODES &&
            (strcmp(name, "index") == 0 || strcmp(name, "level_0") == 0));
}

static bool lie_close(const ranking *order)
{
    int64_t small_gaps = 0;
    for (int64_t rank = 1; rank < order->distinct; rank++) {
        small_gaps += order->numbers[rank].number - order->numbers[rank - 1].number <= 2;
    }
    return small_gaps > order->distinct / 2;
}

/* An index has no number twice, even where chance would have repeated some. It rises with the rows,
 * or leads them, or was shuffled and says nothing of the label. */
static bool is_index(const data_excerpt *x, const role *r, dependence label)
{
    const ranking *order = &r->order;
    if (order->filled < x->rows || order->distinct < x->rows - x->rows / 100 ||
        x->rows < MIN_ROWS_OF_AN_INDEX) {
        return false;
    }
    double width = ranking_most(order) - ranking_least(order);
    double repeats_due = order->distinct == x->rows ? pow((double)x->rows, 2) / (2 * width) : 0;
    bool leads = r->column->name == x->leading;
    if (ranking_follows(x, order, NULL)) {
        return leads || lie_close(order) || repeats_due > MANY_REPEATS;
    }
    return lie_close(order) ? leads || !label.is_on_order
                            : leads && !label.is_on_order && repeats_due > MANY_REPEATS;
}

/* Several words, of which one occurs just once, suggest that other rows have yet others. A table
 * takes those, where a dense input would refuse them. */
static bool expects_more_words(const role *r)
{
    const counted_values *values = &r->column->values;
    int64_t words = 0;
    int64_t singles = 0;
    for (int64_t i = 0; i < r->marks.count; i++) {
        span mark = span_of(r->marks.items[i]);
        int64_t value = dictionary_find(&values->words, mark);
        words += !is_null_mark(mark);
        singles += !is_null_mark(mark) && values->counts[value] == 1;
    }
    return words > 1 && singles > 0;
}

/* An index that was shuffled with sorted rows follows the label, and a filtered one has gaps. So do
 * a rank and a count of seconds, which the user would not want to lose unawares. */
static void leave_out_index(const data_excerpt *x, role *r, dependence label)
{
    const ranking *order = &r->order;
    bool rises = ranking_follows(x, order, NULL);
    role_leave_out(r, "is a saved index");
    if (rises && ranking_most(order) - ranking_least(order) > WIDE_GAP * (double)x->total_rows) {
        role_note_doubt(r, "is in order from row to row, like an index; if it counts time, give "
                           "init --set data.split_by with its name");
    } else if (!rises && label.is_on_order) {
        role_note_doubt(r, "seems to be a saved index; if it is an amount, add it to data.dense");
    }
}

static sb_status judge_whole_numbers(const evidence *e, role *r, dependence label)
{
    const data_excerpt *x = e->excerpt;
    if (is_named_as_index(x, r) || is_index(x, r, label)) {
        leave_out_index(x, r, label);
        return SB_OK;
    }
    r->has_table = are_worth_a_table(x, &r->order, label);
    bool is_code = has_leading_zeros(r->column) && (r->has_table || !label.is_on_order);
    bool are_ids = is_code;
    SB_TRY(is_code ? SB_OK : are_ids_alone(e, r, label, &are_ids));
    if (are_ids && !is_code && !values_repeat(x, column_distinct(r->column), r->order.filled)) {
        role_leave_out(r, "seems to be a row id, of huge numbers that do not repeat; if it is an "
                          "amount, add it to data.dense");
        r->is_warning = true;
    } else if (are_ids || (r->has_table && expects_more_words(r))) {
        *r = (role){r->column, KIND_CATEGORY, .order = r->order};
    }
    return SB_OK;
}

sb_status number_column_judge(const evidence *e, role *r)
{
    if (r->order.distinct == 1) {
        r->kind = KIND_CATEGORY; /* all that it says is whether a cell has the number */
        return SB_OK;
    }
    r->kind = KIND_NUMBER;
    r->is_dense = true;
    r->marks = r->order.marks;
    dependence label;
    SB_TRY(dependence_measure(e->excerpt, e->labels, r->column, &r->order, &label));
    if (ranking_is_whole(&r->order)) {
        return judge_whole_numbers(e, r, label);
    }
    /* Codes such as 250.01, and versions. */
    r->has_table = label.is_on_values && repeats_well(e->excerpt, &r->order);
    return SB_OK;
}
