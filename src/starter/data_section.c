/* Fills in the data section of a suggested job from an excerpt and the roles of its columns. */
#include "starter/data_section.h"

#include "base/frame_names.h"
#include "base/stop.h"
#include "data/encode/parse_stats.h"
#include "job/dense.h"
#include "job/fields.h"
#include "job/labels.h"

enum {
    MIN_ROWS_TO_HOLD_OUT = 20,
    TINY_DATA_ROWS = 10000,
    SMALL_DATA_ROWS = 50000,
    LARGE_DATA_ROWS = 1000000
};

/* The job may be saved anywhere, so its paths are made absolute. */
static sb_status set_absolute_paths(arena *memory, name_list given, name_list *paths)
{
    *paths = (name_list){0};
    for (int64_t i = 0; i < given.count; i++) {
        const char *folder = "";
        const char *path = NULL;
        if (given.items[i][0] != '/' && !path_is_frame(given.items[i])) {
            SB_TRY(path_resolve(memory, ".", &folder));
        }
        SB_TRY(path_join(memory, folder, given.items[i], &path));
        if (!json_is_utf8(path)) {
            return REFUSE("%s: the path is not UTF-8 text, as a job must be", path);
        }
        SB_TRY(names_add(memory, paths, path));
    }
    return SB_OK;
}

/* The AUC of a few thousand rows is too noisy to stop by, so small data holds out more. */
static double eval_fraction_for(int64_t rows)
{
    return rows < SMALL_DATA_ROWS ? 0.2 : rows <= LARGE_DATA_ROWS ? 0.1 : 0.02;
}

sb_status data_section_set_files(arena *memory, const data_excerpt *x, name_list train,
                                 data_config *data)
{
    SB_TRY(set_absolute_paths(memory, data->eval, &data->eval));
    SB_TRY(set_absolute_paths(memory, data->earlier, &data->earlier));
    SB_TRY(set_absolute_paths(memory, data->test, &data->test));
    if (!data_has_eval(data) && x->rows >= MIN_ROWS_TO_HOLD_OUT) {
        data->eval_fraction = eval_fraction_for(x->total_rows);
    }
    return set_absolute_paths(memory, train, &data->train);
}

static bool is_value_elsewhere(const evidence *e, span mark)
{
    bool is_one = false;
    for (int64_t i = 0; !is_one && i < e->excerpt->column_count; i++) {
        const role *r = &e->roles[i];
        const counted_values *values =
            r->kind == KIND_LIST ? &r->items.distinct : &r->column->values;
        bool reads_text =
            i < e->excerpt->label_count || r->kind == KIND_CATEGORY || r->kind == KIND_LIST;
        is_one = reads_text && dictionary_find(&values->words, mark) >= 0;
    }
    return is_one;
}

/* Quantiles take an infinity as the greatest or least number, which it is. */
static bool needs_mark(const data_config *data, const role *r, span mark)
{
    double number = 0;
    return r->kind != KIND_NUMBER || data->dense_transform != TRANSFORM_QUANTILE ||
           !value_to_non_finite(mark, &number);
}

/* `shared` has the marks that `data` lists. */
static sb_status share_marks(const evidence *e, role *r, data_config *data, dictionary *shared)
{
    name_list marks = r->marks;
    r->marks = (name_list){0};
    for (int64_t i = 0; i < marks.count; i++) {
        span mark = span_of(marks.items[i]);
        int64_t number = 0;
        if (!needs_mark(data, r, mark) || dictionary_find(shared, mark) >= 0) {
            continue;
        }
        bool is_own = !is_null_mark(mark) || is_value_elsewhere(e, mark);
        SB_TRY(names_add(e->memory, is_own ? &r->marks : &data->missing, marks.items[i]));
        SB_TRY(is_own ? SB_OK : dictionary_add(e->memory, shared, mark, &number));
    }
    return SB_OK;
}

sb_status data_section_set_missing(const evidence *e, data_config *data)
{
    dictionary shared = {0};
    for (int64_t i = 0, number = 0; i < data->missing.count; i++) {
        SB_TRY(dictionary_add(e->memory, &shared, span_of(data->missing.items[i]), &number));
    }
    for (int64_t i = 0; i < e->excerpt->column_count; i++) {
        SB_TRY(share_marks(e, &e->roles[i], data, &shared));
    }
    return SB_OK;
}

/* Refuses mixed or ambiguous decimal marks in the dense columns and in labels that are numbers, as
 * training would. It looks at the rows from the start of the first file. */
static sb_status check_decimal_marks(const evidence *e, const data_config *data)
{
    const data_excerpt *x = e->excerpt;
    parse_stats stats = {0};
    int64_t row = 0;
    for (; row < x->rows && x->places[row].path == x->places[0].path && x->places[row].line > 0;
         row++) {
        SB_TRY(stop_check_turn(row));
        for (int64_t i = 0; i < x->column_count; i++) {
            const excerpt_column *c = &x->columns[i];
            double number = 0;
            if (i < x->label_count
                    ? e->labels[i].graded || !isnan(data_label(data, i).rule.threshold)
                    : e->roles[i].kind == KIND_NUMBER && e->roles[i].is_dense) {
                parse_stats_read_number(&stats, x->places[row].line, column_value(c, c->cells[row]),
                                        MARK_AUTO, &number);
            }
        }
    }
    return x->is_whole ? parse_stats_check_whole(&stats, x->places[0].path, data, 0)
                       : parse_stats_check(&stats, x->places[0].path, data, 0);
}

static int64_t pieces_of(const role *r)
{
    value_facts values = role_value_facts(r);
    return training_pieces(&values);
}

/* The job states the commonest number of pieces once. */
static int64_t usual_pieces(const evidence *e)
{
    int64_t columns[MAX_PIECES + 1] = {0};
    int64_t usual = 0;
    for (const role *r = e->roles; r < e->roles + e->excerpt->column_count; r++) {
        if (r->is_dense && r->kind == KIND_NUMBER) {
            int64_t pieces = pieces_of(r);
            usual = ++columns[pieces] > columns[usual] ||
                            (columns[pieces] == columns[usual] && pieces > usual)
                        ? pieces
                        : usual;
        }
    }
    return usual;
}

static sb_status add_dense(arena *memory, const role *r, int64_t pieces, data_config *data)
{
    dense_config config = plain_dense(r->column->name);
    config.pieces = pieces;
    config.size = r->size;
    config.missing = r->marks;
    SB_TRY(RESERVE(memory, data->dense.items, data->dense.count + 1));
    data->dense.items[data->dense.count++] = config;
    return SB_OK;
}

/* Whether a table reads the column as lists, and has no separator for them. */
static bool needs_detection(const role *r)
{
    bool is_read_as_lists = r->kind == KIND_LIST || (r->kind == KIND_VECTOR && r->has_buckets);
    return is_read_as_lists && !r->list.separator && !r->column->own_separator;
}

sb_status data_section_set_columns(const evidence *e, data_config *data)
{
    bool chooses_pieces = data->dense_transform == TRANSFORM_QUANTILE && !data->dense_pieces;
    SB_TRY(e->excerpt->mark == MARK_AUTO ? check_decimal_marks(e, data) : SB_OK);
    if (data->dialect.format == FORMAT_CRITEO) { /* a NULL list would default to I1 to I13 */
        SB_TRY(RESERVE(e->memory, data->dense.items, 0));
    }
    data->dense_pieces = chooses_pieces ? usual_pieces(e) : data->dense_pieces;
    for (const role *r = e->roles; r < e->roles + e->excerpt->column_count; r++) {
        if (r->is_dense) {
            int64_t pieces = chooses_pieces && r->kind == KIND_NUMBER ? pieces_of(r) : 0;
            SB_TRY(add_dense(e->memory, r, pieces == data->dense_pieces ? 0 : pieces, data));
        }
        if (needs_detection(r) && !names_hold(data->lists, r->column->name)) {
            SB_TRY(names_add(e->memory, &data->lists, r->column->name));
        }
    }
    data->dense_transform = data->dense.count > 0 ? data->dense_transform : TRANSFORM_LOG;
    data->standardize |= data->dense.count > 0 && data->dense_transform != TRANSFORM_QUANTILE;
    return SB_OK;
}

/* split_by has no marks of its own, but it may take 0 as the earliest time. */
static bool has_unlisted_words(const role *event)
{
    bool has_one = false;
    for (int64_t i = 0; i < event->marks.count; i++) {
        double number = 0;
        has_one |= !span_to_double(span_of(event->marks.items[i]), '.', &number);
    }
    return has_one;
}

/* Rows of one time are held out together, so the latest must leave most rows to train on. */
void data_section_set_split(const data_excerpt *x, role *event, data_config *data)
{
    if (!event || data->split_by || data->eval_fraction == 0) {
        return;
    }
    const ranking *order = &event->order;
    if (has_unlisted_words(event)) {
        role_note_doubt(event, "cannot choose the held-out rows, since some of its cells are no "
                               "times; empty them");
    } else if (order->distinct < 3 || order->numbers[order->distinct - 1].count > x->rows * 2 / 5) {
        role_note_doubt(event, "has too few times to hold out the latest rows, so those are drawn "
                               "at random");
    } else {
        data->split_by = event->column->name;
    }
}

void data_section_set_fractions(const data_excerpt *x, data_config *data)
{
    if (data->eval_fraction > 0 && !data->split_by && x->total_rows < TINY_DATA_ROWS) {
        data->fractions = FRACTIONS_EXACT;
    }
}

sb_status data_section_fields(arena *memory, const sb_job *job, const sb_job *defaults,
                              json_t **fields)
{
    json_t *of_job = job_to_json(job);
    SB_TRY(json_own(memory, of_job));
    json_t *of_defaults = job_to_json(defaults);
    SB_TRY(json_own(memory, of_defaults));
    *fields = json_object_get(of_job, "data");
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(of_defaults, "data"), name, value) {
        if (json_equal(value, json_object_get(*fields, name))) {
            json_object_del(*fields, name);
        }
    }
    return SB_OK;
}
