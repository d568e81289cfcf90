/* Turns the roles of columns into tables. */
#include "starter/table_section.h"

#include "job/emit.h"
#include "source/times.h"

/* Where the excerpt has not every row, a column is hashed if it has this many values, or a tenth as
 * many and the other rows are likely to add many more. */
enum { MOST_EXCERPT_VOCABULARY = 100000, HASHED_ROWS = 1000000, BUCKETS = 16 };

static bool write_line(FILE *to, json_t *table)
{
    fputs("  - ", to);
    return yaml_write_value(to, table) && fputs("  # ", to) >= 0;
}

static json_t *put_text(json_t *table, const char *key, const char *text)
{
    return text ? json_put(table, key, json_string(text)) : table;
}

static bool needs_hashing(const data_excerpt *x, value_facts values)
{
    bool is_growing =
        values.distinct > MOST_EXCERPT_VOCABULARY / 10 && values.rare > values.distinct / 4;
    return values.distinct >= MAX_COUNTED_ITEMS ||
           (x->total_rows > 2 * x->rows &&
            (values.distinct >= MOST_EXCERPT_VOCABULARY || is_growing));
}

static json_t *put_list_keys(json_t *table, const role *list, double bag_size)
{
    table = put_text(table, "list_separator",
                     list->column->own_separator ? NULL : list->list.separator);
    table = put_text(table, "weight_separator", list->list.weight_separator);
    if (list->list.padding) {
        table = json_put(table, "missing", json_of_names(&list->list.padding, 1));
    }
    table = put_text(table, "pooling", "mean");
    return json_put(table, "bag_size", json_real(ceil(10 * bag_size) / 10));
}

/* A column of ids, and the lists that share its table. */
typedef struct table_readers {
    json_t *features;
    const role *list; /* the last among them, or NULL */
    value_facts values;
} table_readers;

static table_readers readers_of(const evidence *e, const role *r)
{
    table_readers readers = {json_pack("[s]", r->column->name), r->kind == KIND_LIST ? r : NULL,
                             role_value_facts(r)};
    for (const role *guest = e->roles;
         r->kind == KIND_CATEGORY && guest < e->roles + e->excerpt->column_count; guest++) {
        if (guest->host == r) {
            value_facts values = role_value_facts(guest);
            int64_t occurrences = readers.values.occurrences + values.occurrences;
            readers.values = values.distinct > readers.values.distinct ? values : readers.values;
            readers.values.occurrences = occurrences;
            readers.values.label_evidence = INFINITY;
            readers.features = json_push(readers.features, json_string(guest->column->name));
            readers.list = guest;
        }
    }
    if (r->history) {
        readers.values.label_evidence = INFINITY;
        readers.features = json_push(readers.features, json_string(r->history));
    }
    return readers;
}

static bool write_table_of_ids(FILE *to, const evidence *e, const data_facts *facts, const role *r)
{
    table_readers readers = readers_of(e, r);
    value_facts values = readers.values;
    int64_t feature_count = (int64_t)json_array_size(readers.features);
    values.is_hashed = needs_hashing(e->excerpt, values);
    json_t *table =
        training_add_table_keys(json_pack("{s:s}", "name", r->column->name), facts, &values);
    if (values.is_hashed) {
        table = json_put(table, "rows", json_integer(HASHED_ROWS));
    }
    if (feature_count == 1) {
        json_decref(readers.features);
    } else {
        table = json_put(table, "features", readers.features);
    }
    if (readers.list) {
        table = put_list_keys(table, readers.list,
                              (double)values.occurrences /
                                  (double)(facts->excerpt_rows * feature_count));
    } else if (r->history) {
        table = put_text(table, "pooling", "mean");
    }
    return write_line(to, table) &&
           fprintf(to, "%s%s%" PRId64 " value%s%s%s\n",
                   feature_count > 1 ? "ids and lists, of "
                   : readers.list    ? "lists, of "
                                     : "",
                   e->excerpt->is_whole && feature_count == 1 && values.distinct < MAX_COUNTED_ITEMS
                       ? ""
                       : "at least ",
                   values.distinct, plural(values.distinct), values.is_hashed ? ", hashed" : "",
                   r->is_dense ? ", and a dense input too" : "") > 0;
}

/* A table whose rows stand for ranges of times or numbers. */
static bool write_table_of_ranges(FILE *to, const evidence *e, const data_facts *facts,
                                  const role *r, id_scheme ids)
{
    static const struct {
        int64_t rows;
        const char *comment;
    } kinds[] = {
        [IDS_HOUR] = {HOURS_IN_A_DAY, "the hour of the day"},
        [IDS_WEEKDAY] = {DAYS_IN_A_WEEK, "the day of the week"},
        [IDS_QUANTILE] = {BUCKETS, "buckets of a dense column, since a job needs a table"}};
    value_facts values = {r->order.filled, kinds[ids].rows, .is_dense = r->is_dense,
                          .is_cycle = true, .label_evidence = INFINITY};
    json_t *name = json_sprintf("%s_%s", r->column->name, ID_NAMES[ids]);
    json_t *table = json_pack("{s:o}", "name", excerpt_unused_name(e->excerpt, name));
    table = training_add_table_keys(table, facts, &values);
    table = json_put(table, "features", json_pack("[s]", r->column->name));
    table = put_text(table, "ids", ID_NAMES[ids]);
    if (ids == IDS_QUANTILE) {
        table = json_put(table, "rows", json_integer(BUCKETS));
    }
    if (r->marks.count > 0) {
        table = json_put(table, "missing", json_of_names(r->marks.items, r->marks.count));
    }
    return write_line(to, table) && fprintf(to, "%s\n", kinds[ids].comment) > 0;
}

bool table_section_write(FILE *to, const evidence *e, const data_facts *facts)
{
    bool is_ok =
        fputs("# A table with no rows or ids has a vocabulary; values seen under min_count times "
              "share one row.\ntables:\n",
              to) >= 0;
    for (const role *r = e->roles; is_ok && r < e->roles + e->excerpt->column_count; r++) {
        is_ok = (!r->has_table || write_table_of_ids(to, e, facts, r)) &&
                (!r->has_hours || write_table_of_ranges(to, e, facts, r, IDS_HOUR)) &&
                (!r->has_weekdays || write_table_of_ranges(to, e, facts, r, IDS_WEEKDAY)) &&
                (!r->has_buckets || write_table_of_ranges(to, e, facts, r, IDS_QUANTILE));
    }
    return is_ok;
}
