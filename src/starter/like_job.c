/* Generates rows with the shape of a given job. Each id and dense column has a hidden effect on the
 * label, so that the loss falls in training. */
#include <stdio.h>

#include "base/random.h"
#include "base/writer.h"
#include "data/encode/record_schema.h"
#include "job/emit.h"
#include "job/fields.h"
#include "job/labels.h"
#include "source/csv.h"
#include "source/times.h"
#include "starter/generator.h"

enum { VOCABULARY_VALUES = 1000, DENSE_VALUES = 1000, ID_BYTES = 15, USUAL_SESSION = 16 };

enum { FIRST_TIME = 1704067200, SECONDS_BETWEEN_ROWS = 61, USUAL_GROUPS = 100 };

#define WEIGHT_SEPARATOR ":"
enum { WEIGHT_BYTES = 4 }; /* as in :0.5 */

typedef enum cell_kind {
    CELL_IDS,
    CELL_WEIGHTED_IDS,
    CELL_NUMBERS, /* of a dense column, a table of buckets or the weight */
    CELL_TIME     /* a Unix time that rises from row to row */
} cell_kind;

typedef struct column_shape {
    const char *name;
    int64_t values; /* its ids are below this */
    double bag_size;
    double distinct_bags;
    bool has_sorted_ids;
    cell_kind kind;
    uint64_t stream;        /* of its random numbers */
    uint64_t length_stream; /* of those for its bags' lengths */
} column_shape;

typedef struct row_maker {
    arena *memory;
    uint64_t seed;
    name_list labels;
    dictionary names;
    column_shape *columns; /* all but the labels, in the order of `names` */
    int64_t row;
} row_maker;

/* Adds a column. One that the job reads in several ways gets the tightest limits of them all. */
static sb_status add_column(row_maker *m, column_shape c)
{
    int64_t number = 0;
    int64_t known = m->names.count;
    if (names_hold(m->labels, c.name)) {
        return SB_OK;
    }
    SB_TRY(dictionary_add(m->memory, &m->names, span_of(c.name), &number));
    SB_TRY(RESERVE(m->memory, m->columns, m->names.count));
    column_shape *kept = &m->columns[number];
    c.stream = c.length_stream = random_stream(m->seed, c.name);
    if (number == known) {
        *kept = c;
    }
    kept->kind = kept->kind == CELL_WEIGHTED_IDS && c.kind != kept->kind ? CELL_IDS : kept->kind;
    kept->values = min64(kept->values, c.values);
    kept->distinct_bags = fmin(kept->distinct_bags, c.distinct_bags);
    return SB_OK;
}

static sb_status add_numbers(row_maker *m, const char *name, int64_t count)
{
    return add_column(m, (column_shape){.name = name,
                                        .values = DENSE_VALUES,
                                        .bag_size = (double)count,
                                        .distinct_bags = 1,
                                        .has_sorted_ids = true,
                                        .kind = CELL_NUMBERS});
}

/* The shape of the columns that a table reads. The caller sets the name. */
static column_shape shape_of(const table_config *config)
{
    static const cell_kind kinds[IDS_UNSTATED] = {
        [IDS_HOUR] = CELL_TIME, [IDS_WEEKDAY] = CELL_TIME, [IDS_QUANTILE] = CELL_NUMBERS};
    const sb_table *t = &config->table;
    return (column_shape){.values =
                              t->rows && table_reads_ids(config) ? t->rows : VOCABULARY_VALUES,
                          .kind = config->weight_separator ? CELL_WEIGHTED_IDS : kinds[config->ids],
                          .bag_size = t->bag_size > 0 ? t->bag_size : 1,
                          .distinct_bags = t->distinct_bags > 0 ? t->distinct_bags : 1,
                          .has_sorted_ids = t->sorted_ids || !table_reads_ids(config)};
}

/* For a column with one value in a cell, which need not be an input. Its name may be NULL. */
static sb_status add_unless_known(row_maker *m, column_shape c)
{
    c.bag_size = c.distinct_bags = 1;
    return c.name && dictionary_find(&m->names, span_of(c.name)) < 0 ? add_column(m, c) : SB_OK;
}

static column_shape *find_column(const row_maker *m, const char *name)
{
    int64_t number = dictionary_find(&m->names, span_of(name));
    return number >= 0 ? &m->columns[number] : NULL;
}

/* The keys of an attention block need equally long bags, in each row. */
static void align_keys(const row_maker *m, name_list keys)
{
    for (int64_t i = 1; i < keys.count; i++) {
        const column_shape *first = find_column(m, keys.items[0]);
        const column_shape *key = find_column(m, keys.items[i]);
        uint64_t replaced = key ? key->length_stream : 0;
        for (column_shape *c = m->columns; first && key && c < m->columns + m->names.count; c++) {
            if (c->length_stream == replaced) {
                c->length_stream = first->length_stream;
                c->bag_size = first->bag_size;
                c->distinct_bags = first->distinct_bags;
            }
        }
    }
}

/* A history is written out as a list column of its full length. */
static void shape_histories(const row_maker *m, const sb_job *given)
{
    const history_list *all = &given->data.histories;
    for (const history_config *h = all->items; h < all->items + all->count; h++) {
        column_shape *c = find_column(m, h->name);
        if (c) {
            c->bag_size = (double)h->length;
        }
    }
    for (int64_t i = 0; i < given->model.blocks.count; i++) {
        align_keys(m, given->model.blocks.items[i].keys);
    }
}

static sb_status list_columns(row_maker *m, const sb_job *job)
{
    const data_config *data = &job->data;
    double session_share = 1;
    if (data->weight) {
        SB_TRY(add_numbers(m, data->weight, 1));
    }
    for (int64_t i = 0; i < data->dense.count; i++) {
        SB_TRY(add_numbers(m, data->dense.items[i].column, max64(data->dense.items[i].size, 1)));
    }
    for (int64_t number = 0; number < job->tables.count; number++) {
        const sb_table *t = &job->tables.items[number].table;
        column_shape shape = shape_of(&job->tables.items[number]);
        session_share = fmin(session_share, shape.distinct_bags);
        for (int64_t i = 0; i < t->feature_count; i++) {
            shape.name = t->features[i];
            SB_TRY(add_column(m, shape));
        }
    }
    column_shape group = {.name = data->group_by,
                          .values = MAX_ROWS,
                          .bag_size = 1,
                          .distinct_bags = session_share < 1 ? session_share : 1.0 / USUAL_SESSION};
    SB_TRY(data->group_by ? add_column(m, group) : SB_OK);
    SB_TRY(add_unless_known(m, (column_shape){.name = data->eval_group, .values = USUAL_GROUPS}));
    return add_unless_known(m, (column_shape){.name = data->split_by, .kind = CELL_TIME});
}

/* Draws by Zipf's law, as in real logs: the nth most frequent id has a frequency of about 1 / n. */
static int64_t draw_id(const column_shape *c, uint64_t bag_stream, int64_t place)
{
    double nth = pow((double)c->values + 1, random_unit(bag_stream, (uint64_t)place + 1));
    int64_t id = min64((int64_t)nth - 1, c->values - 1);
    return c->has_sorted_ids ? id : random_permute(c->stream, id, c->values);
}

/* Prints the column's bag at `at`, and adds its effect to the logit. Returns the text's end. */
static char *print_bag(const row_maker *m, const column_shape *c, char *at, double *logit)
{
    if (c->kind == CELL_TIME) {
        int64_t seconds = FIRST_TIME + m->row * SECONDS_BETWEEN_ROWS;
        *logit +=
            random_within(c->stream, (uint64_t)time_hour((moment){.seconds = (double)seconds}), 1);
        return at + snprintf(at, ID_BYTES + 1, "%" PRId64, seconds);
    }
    uint64_t bag = (uint64_t)((double)m->row * c->distinct_bags);
    uint64_t bag_stream = random_bits(~c->stream, bag);
    int64_t length = (int64_t)(c->bag_size + random_unit(random_bits(~c->length_stream, bag), 0));
    for (int64_t i = 0; i < length; i++) {
        int64_t id = draw_id(c, bag_stream, i);
        at += snprintf(at, ID_BYTES + 1, i ? "|%" PRId64 : "%" PRId64, id);
        if (c->kind == CELL_WEIGHTED_IDS) {
            at += snprintf(at, WEIGHT_BYTES + 1, WEIGHT_SEPARATOR "0.%d",
                           1 + (int)(random_bits(~bag_stream, (uint64_t)i) % 9));
        }
        *logit +=
            c->kind == CELL_NUMBERS
                ? random_within(c->stream, 0, 1) * (log1p((double)id) - log(DENSE_VALUES) / 2) / 2
                : random_within(c->stream, (uint64_t)id, 2) / sqrt((double)length);
    }
    return at;
}

/* The labels come first in the line, but depend on the rest, so room is left for them. */
static int64_t print_row(void *state, char *line)
{
    row_maker *m = state;
    char *at = line + 2 * m->labels.count - 1;
    double logit = 0;
    for (const column_shape *c = m->columns; c < m->columns + m->names.count; c++) {
        *at++ = ',';
        at = print_bag(m, c, at, &logit);
    }
    logit = 2 * logit / sqrt((double)m->names.count) - 1;
    memset(line, ',', (size_t)(2 * m->labels.count - 1));
    for (int64_t i = 0; i < m->labels.count; i++) {
        double draw = random_unit(m->seed + (uint64_t)i, (uint64_t)m->row);
        line[2 * i] = draw < 1 / (1 + exp(-logit)) ? '1' : '0';
    }
    m->row++;
    *at++ = '\n';
    return at - line;
}

/* A name that starts like a formula gets a leading space, which the tokenizer drops again. */
static bool write_header(FILE *to, const void *subject)
{
    const row_maker *m = subject;
    for (int64_t i = 0; i < m->labels.count + m->names.count; i++) {
        span name = span_of(i < m->labels.count ? m->labels.items[i]
                                                : m->columns[i - m->labels.count].name);
        fputs(i ? "," : "", to);
        csv_write_cell(to, name, csv_is_formula(name) ? " " : "");
    }
    return fputc('\n', to) != EOF;
}

/* Copies the job, and points it at the generated CSV files, which hold the joined columns too. */
static sb_status adapt_job(arena *memory, const sb_job *given, sb_job *job)
{
    static const char *files[] = {"train.csv", "eval.csv"};
    const data_config *old = &given->data;
    *job = *given;
    if (job->model.precision == PRECISION_FP32) {
        job->model.precision = PRECISION_AUTO;
    }
    job->data = (data_config){.train = {files, 1},
                              .eval = {files + 1, 1},
                              .dialect.quotes = true,
                              .labels.count = data_label_count(old),
                              .label_rule.threshold = NAN,
                              .weight = old->weight,
                              .dense = data_dense_stated(old),
                              .dense_transform = old->dense_transform,
                              .dense_pieces = old->dense_pieces,
                              .standardize = old->standardize,
                              .list_separator = "|",
                              .zero_fraction = old->zero_fraction,
                              .group_by = old->group_by,
                              .eval_group = old->eval_group,
                              .eval_top = old->eval_top,
                              .max_vocabulary = old->max_vocabulary};
    if (old->split_by) {
        job->data.split_by = old->split_by;
        job->data.eval_fraction = old->eval_fraction;
        job->data.test = job->data.eval;
        job->data.eval = (name_list){0};
    }
    SB_TRY(RESERVE(memory, job->data.labels.items, job->data.labels.count));
    for (int64_t i = 0; i < job->data.labels.count; i++) {
        label_config label = data_label(old, i);
        job->data.labels.items[i] = plain_label(label.name ? label.name : "label");
        job->data.labels.items[i].weight = label.weight;
        job->data.labels.items[i].loss = label.loss;
        job->data.labels.items[i].given = label.given;
    }
    job->tables.items = NULL;
    SB_TRY(RESERVE(memory, job->tables.items, job->tables.count));
    for (int64_t t = 0; t < job->tables.count; t++) {
        job->tables.items[t] = given->tables.items[t];
        job->tables.items[t].list_separator = NULL;
        job->tables.items[t].weight_separator =
            given->tables.items[t].weight_separator ? WEIGHT_SEPARATOR : NULL;
        job->tables.items[t].vectors.file = NULL;
    }
    return SB_OK;
}

sb_status generator_like(arena *memory, uint64_t seed, const sb_job *job, generator *g)
{
    sb_job adapted;
    row_maker *m = NULL;
    SB_TRY(adapt_job(memory, job, &adapted));
    SB_TRY(RESERVE(memory, m, 1));
    *m = (row_maker){.memory = memory, .seed = random_stream(seed, "likeness")};
    for (int64_t i = 0; i < adapted.data.labels.count; i++) {
        SB_TRY(names_add(memory, &m->labels, adapted.data.labels.items[i].name));
    }
    SB_TRY(list_columns(m, &adapted));
    shape_histories(m, job);
    *g = (generator){
        .most_line_bytes = ID_BYTES + 2 * m->labels.count, .print_row = print_row, .state = m};
    for (const column_shape *c = m->columns; c < m->columns + m->names.count; c++) {
        int64_t item_bytes = ID_BYTES + (c->kind == CELL_WEIGHTED_IDS ? WEIGHT_BYTES : 0);
        g->most_line_bytes += (int64_t)ceil(c->bag_size) * item_bytes + 1;
    }
    if (g->most_line_bytes > MAX_ROW_BYTES) {
        return REFUSE("%s: its bags could pass the limit of %s for a row; lower bag_size",
                      job->path, text_of_bytes(MAX_ROW_BYTES).text);
    }
    SB_TRY(write_to_text(memory, write_header, m, &g->header));
    return job_emit(memory, job_to_json(&adapted), &g->job);
}
