/* Reads, writes and checks the data section: which files a job reads, and how. */
#include "job/data_fields.h"

#include "base/numbers.h"
#include "job/dense.h"
#include "job/history.h"
#include "job/labels.h"

enum { MAX_VOCABULARY = 1000000000 };
#define MAX_HELD_OUT 0.99

static const char *const FORMAT_NAMES[] = {
    [FORMAT_CSV] = "csv", [FORMAT_CRITEO] = "criteo", [FORMAT_PARQUET] = "parquet", NULL};
static const char *const FRACTION_NAMES[] = {
    [FRACTION_DROPPED] = "dropped", [FRACTION_KEPT] = "kept", [FRACTION_UNSTATED] = NULL};
static const char *const ESCAPE_NAMES[] = {
    [ESCAPE_QUOTE] = "quote", [ESCAPE_BACKSLASH] = "backslash", NULL};
static const char *const FRACTION_KIND_NAMES[] = {
    [FRACTIONS_APPROXIMATE] = "approximate", [FRACTIONS_EXACT] = "exact", NULL};
static const char *const ORDER_NAMES[] = {[ORDER_UNSTATED] = "auto",
                                          [ORDER_DAY_FIRST] = "day_first",
                                          [ORDER_MONTH_FIRST] = "month_first",
                                          NULL};

const char *const CRITEO_COLUMNS[CRITEO_CELLS] = {
    "label", "I1",  "I2",  "I3",  "I4",  "I5",  "I6",  "I7",  "I8",  "I9",
    "I10",   "I11", "I12", "I13", "C1",  "C2",  "C3",  "C4",  "C5",  "C6",
    "C7",    "C8",  "C9",  "C10", "C11", "C12", "C13", "C14", "C15", "C16",
    "C17",   "C18", "C19", "C20", "C21", "C22", "C23", "C24", "C25", "C26",
};

const data_config DATA_DEFAULTS = {.dialect.quotes = true,
                                   .label_rule.threshold = NAN,
                                   .zero_fraction = FRACTION_UNSTATED,
                                   .max_vocabulary = 20000000};

/* Accepts a backslash and t, or "tab", since YAML reads that escape only in double quotes. */
static sb_status read_separator(arena *memory, const field *spec, const tree_node *value,
                                void *target)
{
    const char **text = target;
    SB_TRY(TEXT.read(memory, spec, value, text));
    if (strcmp(*text, "\\t") == 0 || span_equals_folded(span_of(*text), span_of("tab"))) {
        *text = "\t";
    }
    if (strlen(*text) > MAX_SEPARATOR_BYTES || strpbrk(*text, "\"\r\n")) {
        return REFUSE("%s: a separator has up to %d bytes, and no quote or line break",
                      value->place, MAX_SEPARATOR_BYTES);
    }
    return SB_OK;
}

static const field_type SEPARATOR = {read_separator, .write = text_write};

static sb_status read_join(arena *memory, const field *spec, const tree_node *value, void *target)
{
    join_config *join = target;
    *join = (join_config){.dialect = DATA_DEFAULTS.dialect};
    SB_TRY(SECTION.read(memory, spec, value, join));
    if (join->files.count == 0 || !join->key) {
        return REFUSE("%s: a join needs a file and a key, as in {file: users.csv, key: user}",
                      value->place);
    }
    join->file_key = join->file_key ? join->file_key : join->key;
    return SB_OK;
}

static json_t *write_joins(const field *spec, const void *source)
{
    return ((const join_list *)source)->count ? list_write(spec, source) : json_null();
}

static const field_type JOIN = {read_join, .write = section_write};
static const field_type JOINS = {list_read, write_joins, &JOIN, sizeof(join_config)};

// clang-format off
#define DIALECT_FIELDS(type) \
    {"separator", &SEPARATOR, .offset = offsetof(type, dialect.separator)}, \
    {"quotes", &FLAG, .offset = offsetof(type, dialect.quotes)}, \
    {"escape", &RARE_CHOICE, offsetof(type, dialect.escape), .choices = ESCAPE_NAMES}, \
    {"columns", &NAMES, .offset = offsetof(type, dialect.columns)}, \
    {"decimal_mark", &CHOICE, offsetof(type, dialect.decimal_mark), .choices = MARK_NAMES}
// clang-format on

static const field JOIN_FIELDS[] = {
    {"file", &NAMES, .offset = offsetof(join_config, files)},
    {"key", &TEXT, .offset = offsetof(join_config, key)},
    {"file_key", &TEXT, .offset = offsetof(join_config, file_key)},
    {"take", &NAMES, .offset = offsetof(join_config, take)},
    DIALECT_FIELDS(join_config),
    {0},
};

const field VECTOR_FIELDS[] = {
    {"file", &TEXT, .offset = offsetof(vector_config, file)},
    {"tensor", &TEXT, .offset = offsetof(vector_config, tensor)},
    {"key", &TEXT, .offset = offsetof(vector_config, key)},
    {"take", &NAMES, .offset = offsetof(vector_config, take)},
    {"header", &FLAG, .offset = offsetof(vector_config, header)},
    DIALECT_FIELDS(vector_config),
    {0},
};

const field DATA_FIELDS[] = {
    {"train", &NAMES, .offset = offsetof(data_config, train)},
    {"eval", &NAMES, .offset = offsetof(data_config, eval)},
    {"eval_fraction", &REAL, offsetof(data_config, eval_fraction), .most = MAX_HELD_OUT},
    {"test", &NAMES, .offset = offsetof(data_config, test)},
    {"test_fraction", &REAL, offsetof(data_config, test_fraction), .most = MAX_HELD_OUT},
    {"fractions", &RARE_CHOICE, offsetof(data_config, fractions), .choices = FRACTION_KIND_NAMES},
    {"folder", &TEXT, .offset = offsetof(data_config, folder)},
    {"format", &CHOICE, offsetof(data_config, dialect.format), .choices = FORMAT_NAMES},
    DIALECT_FIELDS(data_config),
    {"missing", &NAMES, .offset = offsetof(data_config, missing)},
    {"label", &LABELS, offsetof(data_config, labels), .most_items = SB_MAX_LABELS,
     .fields = LABEL_FIELDS, .has_short_form = true},
    LABEL_RULE_FIELDS(offsetof(data_config, label_rule)),
    {"weight", &TEXT, .offset = offsetof(data_config, weight)},
    {"dense", &DENSE_COLUMNS, offsetof(data_config, dense), .fields = DENSE_FIELDS,
     .has_short_form = true},
    {"dense_transform", &CHOICE, offsetof(data_config, dense_transform),
     .choices = TRANSFORM_NAMES},
    {"dense_pieces", &INTEGER, offsetof(data_config, dense_pieces), .least = 1, .most = MAX_PIECES},
    {"standardize", &FLAG, .offset = offsetof(data_config, standardize)},
    {"list_separator", &TEXT, .offset = offsetof(data_config, list_separator)},
    {"lists", &NAMES, .offset = offsetof(data_config, lists)},
    {"zero_fraction", &CHOICE, offsetof(data_config, zero_fraction), .choices = FRACTION_NAMES},
    {"date_order", &RARE_CHOICE, offsetof(data_config, date_order), .choices = ORDER_NAMES},
    {"group_by", &TEXT, .offset = offsetof(data_config, group_by)},
    {"split_by", &TEXT, .offset = offsetof(data_config, split_by)},
    {"eval_group", &TEXT, .offset = offsetof(data_config, eval_group)},
    {"eval_top", &INTEGER, offsetof(data_config, eval_top), .least = 1, .most = MAX_EXACT},
    {"join", &JOINS, offsetof(data_config, joins), .most_items = MAX_JOINS, .fields = JOIN_FIELDS},
    {"history", &HISTORIES, offsetof(data_config, histories), .most_items = MAX_HISTORIES,
     .fields = HISTORY_FIELDS},
    {"earlier", &NAMES, .offset = offsetof(data_config, earlier)},
    {"max_bad_rows", &INTEGER, offsetof(data_config, max_bad_rows), .most = MAX_EXACT},
    {"max_vocabulary", &INTEGER, offsetof(data_config, max_vocabulary), .least = 1,
     .most = MAX_VOCABULARY},
    {"cache", &TEXT, .offset = offsetof(data_config, cache)},
    {0},
};

/* A bare file name is short for {file: NAME}. */
static sb_status read_vectors(arena *memory, const field *spec, const tree_node *value,
                              void *target)
{
    vector_config *vectors = target;
    *vectors = (vector_config){.header = true, .dialect = DATA_DEFAULTS.dialect};
    SB_TRY(value->kind == NODE_MAP ? SECTION.read(memory, spec, value, vectors)
                                   : TEXT.read(memory, spec, value, &vectors->file));
    return vectors->file ? SB_OK
                         : REFUSE("%s: vectors needs a file, as in {file: items.csv, key: item}",
                                  value->place);
}

static json_t *write_vectors(const field *spec, const void *source)
{
    const vector_config *vectors = source;
    return vectors->file ? SECTION.write(spec, vectors) : json_null();
}

const field_type VECTORS = {read_vectors, .write = write_vectors};

sb_status data_check(const data_config *data)
{
    if (data->eval.count > 0 && data->eval_fraction > 0) {
        return REFUSE("data has both eval and eval_fraction; keep one");
    }
    bool may_hold_out_test = data->test.count == 0 && data->eval_fraction > 0 &&
                             data->eval_fraction + data->test_fraction <= MAX_HELD_OUT;
    if (data->test_fraction > 0 && !may_hold_out_test) {
        return REFUSE("test_fraction excludes data.test, and needs an eval_fraction that leaves "
                      "rows to train on");
    }
    if (data->split_by && data->eval_fraction == 0) {
        return REFUSE(
            "split_by orders the rows that eval_fraction holds out; set that, or remove it");
    }
    if (data->dialect.format != FORMAT_CSV && data->dialect.columns.count > 0) {
        return REFUSE("format: %s names the columns itself; remove data.columns",
                      FORMAT_NAMES[data->dialect.format]);
    }
    SB_TRY(dense_check(data));
    return labels_check(data);
}
