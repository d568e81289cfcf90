/* Tells lists of ids from vectors of numbers, and finds their padding. */
#include "starter/list_columns.h"

#include "job/dense.h"
#include "source/lists.h"
#include "source/values.h"
#include "starter/correlation.h"
#include "starter/list_forms.h"

enum { MAX_VECTOR_MARKS = 32, MAX_SMALL_NUMBER = 32768, MAX_LEVELS = 10 };

/* In standard deviations of what chance gives. */
enum { CLEAR_TREND = 6 };

/* What a column shows if all its values are equally long lists of numbers. */
typedef struct vector_shape {
    bool is_vector;
    int64_t size;
    bool has_fraction;
    counted_values marks;
} vector_shape;

static sb_status measure_item(arena *memory, vector_shape *v, span item, char mark)
{
    double number = 0;
    int64_t ignored = 0;
    if (item.length == 0 || span_to_double(item, mark, &number)) {
        v->has_fraction |= number != floor(number);
        return SB_OK;
    }
    v->is_vector &= is_null_mark(item) && v->marks.words.count < MAX_VECTOR_MARKS;
    return counted_values_add(memory, &v->marks, item, 1, &ignored);
}

static sb_status measure_vectors(arena *memory, const excerpt_column *c, vector_shape *v)
{
    *v = (vector_shape){.is_vector = true};
    for (int64_t value = 1; v->is_vector && value < column_value_count(c); value++) {
        span cell = column_value(c, value);
        number_list list = number_list_open(cell);
        int64_t size = 0;
        if (is_null_mark(cell)) {
            SB_TRY(measure_item(memory, v, cell, list.mark));
            continue;
        }
        for (; v->is_vector && list.has_more; size++) {
            SB_TRY(measure_item(memory, v, number_list_take(&list), list.mark));
        }
        v->is_vector &= size == 0 || v->size == 0 || size == v->size;
        v->size = max64(v->size, size);
    }
    v->is_vector &= v->size > 0 && v->size <= MAX_LIST_SIZE;
    return SB_OK;
}

static sb_status add_dense_use(const evidence *e, role *r, const vector_shape *v)
{
    r->is_dense = true;
    r->size = v->size;
    for (int64_t i = 0; i < v->marks.words.count; i++) {
        const char *mark = NULL;
        SB_TRY(span_copy(e->memory, dictionary_word(&v->marks.words, i), &mark));
        SB_TRY(names_add(e->memory, &r->marks, mark));
    }
    return SB_OK;
}

static sb_status make_vector(const evidence *e, role *r, const vector_shape *v)
{
    *r = (role){r->column, .kind = KIND_VECTOR};
    return add_dense_use(e, r, v);
}

/* Whether the label rises or falls with the number at some position of the vectors. */
static sb_status has_trend(const evidence *e, const role *r, int64_t size, bool *has_one)
{
    SCOPED_ARENA(scratch);
    pair_sums *by_position = NULL;
    SB_TRY(RESERVE(&scratch, by_position, size));
    for (int64_t row = 0; row < e->excerpt->rows; row++) {
        outcome label = e->labels->outcomes[row];
        number_list list = number_list_open(column_value(r->column, r->column->cells[row]));
        for (int64_t i = 0; label != NO_OUTCOME && list.has_more && i < size; i++) {
            double number = 0;
            if (span_to_double(number_list_take(&list), list.mark, &number)) {
                pair_sums_add(&by_position[i], number, label == POSITIVE);
            }
        }
    }
    *has_one = false;
    for (const pair_sums *p = by_position; p < by_position + size; p++) {
        *has_one |= fabs(pair_sums_correlation(*p)) * sqrt(p->count) > CLEAR_TREND;
    }
    return SB_OK;
}

/* Equally long lists of whole numbers are vectors alone if they are flags or have signs. Those that
 * could be counts, quantised values or ids are used in both ways. */
static sb_status judge_whole_vectors(const evidence *e, role *r, const vector_shape *v,
                                     bool have_signs)
{
    int64_t distinct = r->items.distinct.words.count;
    bool are_levels = distinct <= v->size && column_distinct(r->column) >= v->size;
    bool follows = false;
    if (have_signs || (are_levels && distinct <= MAX_LEVELS)) {
        return make_vector(e, r, v);
    }
    SB_TRY(are_levels ? SB_OK : has_trend(e, r, v->size, &follows));
    return are_levels || follows ? add_dense_use(e, r, v) : SB_OK;
}

/* Counts of distinct items. */
typedef struct item_census {
    int64_t fractions;
    int64_t small_negatives;
    int64_t nested;    /* that start or end a list of their own */
    int64_t commonest; /* its number */
} item_census;

static item_census count_kinds(const counted_values *items)
{
    item_census census = {0};
    for (int64_t i = 0; i < items->words.count; i++) {
        span item = dictionary_word(&items->words, i);
        double number = 0;
        span name = item;
        span member; /* of an object, as in "price": 0.5 */
        value_take_weight(&name, span_of(":"), &member);
        bool is_number = span_to_double(member.length > 0 ? member : item, '.', &number);
        census.fractions += is_number && number != floor(number);
        census.small_negatives += is_number && number < 0 && number >= -MAX_SMALL_NUMBER;
        census.nested +=
            is_one_of(item.data[0], "[({") && !memchr(item.data, ')', (size_t)item.length);
        census.commonest =
            items->counts[i] > items->counts[census.commonest] ? i : census.commonest;
    }
    return census;
}

static sb_status count_items(const evidence *e, role *r)
{
    return list_items_count(e->memory, r->column, r->list, column_distinct(r->column), &r->items);
}

/* Padded lists are equally long, and their commonest item fills one end. */
static sb_status find_padding(const evidence *e, role *r, int64_t commonest)
{
    if (r->items.shortest < r->items.longest || r->items.longest < 3) {
        return SB_OK;
    }
    role padded = *r;
    SB_TRY(span_copy(e->memory, dictionary_word(&r->items.distinct.words, commonest),
                     &padded.list.padding));
    SB_TRY(count_items(e, &padded));
    bool is_much = padded.items.occurrences < r->items.occurrences - r->items.occurrences / 20;
    if (is_much && !padded.items.has_inner_padding && padded.items.distinct.words.count > 1 &&
        json_is_utf8(padded.list.padding)) {
        *r = padded;
    }
    return SB_OK;
}

static sb_status leave_out_lists(const evidence *e, role *r, const char *reason)
{
    role_leave_out(r, NULL);
    return role_warn(e, r, "has lists such as ", column_value(r->column, 1), reason);
}

static sb_status judge_items(const evidence *e, role *r, const vector_shape *vectors)
{
    int64_t distinct = r->items.distinct.words.count;
    item_census census = count_kinds(&r->items.distinct);
    if (distinct == 0) {
        role_leave_out(r, "is empty");
        return SB_OK;
    }
    if (census.nested > distinct / 4) {
        return leave_out_lists(e, r,
                               ", with lists inside; write pairs as id:weight, or as two columns");
    }
    if (census.fractions > distinct / 2) {
        return leave_out_lists(e, r,
                               ", whose fractions are no ids; as dense inputs, they must be "
                               "numbers alone and equally many");
    }
    SB_TRY(find_padding(e, r, census.commonest));
    if (vectors->is_vector && !r->list.padding) {
        SB_TRY(judge_whole_vectors(e, r, vectors, census.small_negatives > 1));
    }
    if (r->kind == KIND_LIST && distinct < MAX_COUNTED_ITEMS &&
        !values_repeat(e->excerpt, distinct, r->items.occurrences)) {
        if (r->is_dense) {
            return make_vector(e, r, vectors);
        }
        role_leave_out(r, "has lists whose items do not repeat");
    }
    return SB_OK;
}

sb_status list_column_judge(const evidence *e, role *r)
{
    SCOPED_ARENA(scratch);
    vector_shape vectors;
    list_form form;
    bool has_lists = false;
    SB_TRY(measure_vectors(&scratch, r->column, &vectors));
    SB_TRY(list_form_find(e->memory, e->excerpt, r->column, &form, &has_lists));
    if (vectors.is_vector && vectors.has_fraction && (has_lists || vectors.size > 1)) {
        return make_vector(e, r, &vectors);
    }
    if (!has_lists) {
        return SB_OK;
    }
    *r = (role){r->column, KIND_LIST, .has_table = true, .list = form};
    SB_TRY(count_items(e, r));
    if (r->items.is_ambiguous) {
        r->list.separator = ",";
        SB_TRY(count_items(e, r));
    }
    return judge_items(e, r, &vectors);
}
