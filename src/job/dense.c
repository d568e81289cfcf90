/* Reads, writes and checks dense columns. Each is a column's name, or a map with its transform. */
#include "job/dense.h"

const char *const TRANSFORM_NAMES[] = {[TRANSFORM_LOG] = "log",
                                       [TRANSFORM_NONE] = "none",
                                       [TRANSFORM_QUANTILE] = "quantile",
                                       [TRANSFORM_UNSTATED] = NULL};

const field DENSE_FIELDS[] = {
    {"column", &TEXT, .offset = offsetof(dense_config, column)},
    {"transform", &CHOICE, offsetof(dense_config, transform), .choices = TRANSFORM_NAMES},
    {"pieces", &INTEGER, offsetof(dense_config, pieces), .least = 1, .most = MAX_PIECES},
    {"size", &INTEGER, offsetof(dense_config, size), .least = 1, .most = MAX_LIST_SIZE},
    {"missing", &NAMES, .offset = offsetof(dense_config, missing)},
    {0},
};

static sb_status check_column(const dense_config *config)
{
    if (!config->column) {
        return REFUSE("an entry of dense needs a column, as in {column: price, transform: log}");
    }
    if (config->size && (config->pieces || config->transform == TRANSFORM_QUANTILE)) {
        return REFUSE("dense column \"%s\": a list of numbers is not cut at quantiles; remove "
                      "pieces and transform: quantile",
                      config->column);
    }
    return config->pieces && config->transform < TRANSFORM_QUANTILE
               ? REFUSE("dense column \"%s\": pieces are for transform: quantile; remove them, or "
                        "the transform",
                        config->column)
               : SB_OK;
}

static sb_status read_column(arena *memory, const field *spec, const tree_node *value, void *target)
{
    dense_config *config = target;
    *config = plain_dense(NULL);
    SB_TRY(value->kind == NODE_MAP ? SECTION.read(memory, spec, value, config)
                                   : TEXT.read(memory, spec, value, &config->column));
    return status_at(check_column(config), "%s", value->place);
}

static json_t *write_column(const field *spec, const void *source)
{
    const dense_config *config = source;
    return dense_is_plain(config) ? json_string(config->column) : SECTION.write(spec, config);
}

static const field_type DENSE_COLUMN = {read_column, .write = write_column};
const field_type DENSE_COLUMNS = {list_read, list_write, &DENSE_COLUMN, sizeof(dense_config)};

dense_list data_dense_stated(const data_config *data)
{
// clang-format off
#define COUNT(number) {"I" #number, .transform = TRANSFORM_UNSTATED}
    static const dense_config criteo[] = {
        COUNT(1), COUNT(2), COUNT(3), COUNT(4), COUNT(5), COUNT(6), COUNT(7),
        COUNT(8), COUNT(9), COUNT(10), COUNT(11), COUNT(12), COUNT(13)};
#undef COUNT
    // clang-format on
    return data->dialect.format == FORMAT_CRITEO && !data->dense.items
               ? (dense_list){(dense_config *)criteo, COUNT_OF(criteo)}
               : data->dense;
}

/* Where the other columns are cut at quantiles, the numbers of a list are standardised instead. */
dense_config data_dense(const data_config *data, int64_t number)
{
    dense_config config = data_dense_stated(data).items[number];
    if (config.transform == TRANSFORM_UNSTATED) {
        config.transform = config.pieces ? TRANSFORM_QUANTILE : data->dense_transform;
    }
    if (config.transform != TRANSFORM_QUANTILE) {
        config.is_standardized = data->standardize;
    } else if (config.size) {
        config.transform = TRANSFORM_NONE;
        config.is_standardized = true;
    } else if (!config.pieces) {
        config.pieces = data->dense_pieces ? data->dense_pieces : DEFAULT_PIECES;
    }
    return config;
}

int64_t data_dense_inputs(const data_config *data)
{
    int64_t count = 0;
    for (int64_t i = 0; i < data_dense_count(data); i++) {
        dense_config config = data_dense(data, i);
        count += dense_width(&config);
    }
    return count;
}

uint64_t dense_meaning(const dense_config *config)
{
    const int64_t facts[] = {config->transform, config->pieces, config->size,
                             config->is_standardized};
    return column_name_mix(hash_span((span){(const char *)facts, sizeof facts}), config->column);
}

sb_status dense_columns_list(arena *memory, const data_config *data, dense_columns *columns)
{
    *columns = (dense_columns){.count = data_dense_count(data)};
    SB_TRY(RESERVE(memory, columns->items, columns->count));
    for (int64_t i = 0; i < columns->count; i++) {
        dense_column *column = &columns->items[i];
        column->config = data_dense(data, i);
        column->inputs.begin = columns->input_count;
        column->edges.begin = columns->edge_count;
        column->inputs.end = columns->input_count += dense_width(&column->config);
        column->edges.end = columns->edge_count +=
            column->config.pieces ? column->config.pieces + 1 : 0;
    }
    return SB_OK;
}

sb_status dense_check(const data_config *data)
{
    int64_t count = data_dense_inputs(data);
    return count > MAX_DENSE_INPUTS
               ? REFUSE("data.dense gives %" PRId64 " inputs, and the limit is %d; use fewer "
                        "columns or pieces",
                        count, MAX_DENSE_INPUTS)
               : SB_OK;
}
