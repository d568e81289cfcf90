/* Reads files of starting vectors. No row may be bad, and no id may occur twice. */
#include "data/load/vector_file.h"

#include <float.h>

#include "base/hash_index.h"
#include "base/random.h"
#include "base/stop.h"
#include "data/encode/ids.h"
#include "data/encode/parse_stats.h"
#include "job/data_fields.h"
#include "source/paths.h"

typedef struct vector_reader {
    arena *memory;
    const table_config *table;
    vector_taker *take;
    void *user;
    bool keeps_fractions; /* of its ids */
    hash_index seen;
    float *vector;
    dialect dialect;   /* this and all below belong to the current file */
    name_list columns; /* the id's first */
    source source;
    parse_stats marks;
} vector_reader;

/* Names the columns of a file with no header, such as GloVe's: the id, and then the numbers. */
static sb_status name_columns(arena *memory, vector_reader *r)
{
    r->dialect.columns = (name_list){0};
    SB_TRY(names_add(memory, &r->dialect.columns, r->columns.items[0]));
    for (int64_t i = 1; i <= r->table->table.dim; i++) {
        const char *name = NULL;
        SB_TRY(arena_print(memory, &name, "number %" PRId64, i));
        SB_TRY(names_add(memory, &r->dialect.columns, name));
    }
    return SB_OK;
}

/* What pandas calls an index that has no name, in text and in a table. */
static const char *INDEX_NAMES[] = {"", "__index_level_0__"};

/* Unless the job names the id column, it has the table's name, or else is pandas' unnamed index. */
static sb_status find_id_column(arena *memory, const char *path, vector_reader *r)
{
    source_request request = {.path = path,
                              .dialect = &r->dialect,
                              .columns = {r->columns.items, 1},
                              .needs_others = true};
    sb_status miss = source_open(memory, &request, &r->source);
    if (!miss || r->table->vectors.key || r->dialect.columns.count > 0) {
        return miss;
    }
    bool is_table = source_kind_is_table(r->source.kind);
    r->columns.items[0] = INDEX_NAMES[is_table];
    if (!status_failed(source_open(memory, &request, &r->source)) &&
        (is_table || r->source.header.positions[0] == 0)) {
        sb_status_free(miss);
        return SB_OK;
    }
    return status_at(miss, "while looking for the ids, for which there are key and header: false");
}

static sb_status take_other_columns(arena *memory, vector_reader *r)
{
    const file_header *header = &r->source.header;
    for (int64_t i = 0; i < header->own_count; i++) {
        const char *name = NULL;
        SB_TRY(span_copy(memory, header->names.items[i], &name));
        bool is_taken = i != header->positions[0] &&
                        !names_hold((name_list){INDEX_NAMES, COUNT_OF(INDEX_NAMES)}, name);
        if (is_taken) {
            SB_TRY(names_add(memory, &r->columns, name));
        }
    }
    return SB_OK;
}

static sb_status open_file(arena *memory, const char *path, vector_reader *r)
{
    const vector_config *config = &r->table->vectors;
    int64_t dim = r->table->table.dim;
    r->dialect = config->dialect;
    r->columns = (name_list){0};
    r->marks = (parse_stats){0};
    SB_TRY(names_add(memory, &r->columns, config->key ? config->key : r->table->table.name));
    if (!config->header && r->dialect.columns.count == 0) {
        SB_TRY(name_columns(memory, r));
    }
    SB_TRY(find_id_column(memory, path, r));
    if (r->source.is_empty) {
        return SB_OK;
    }
    SB_TRY(names_add_all(memory, &r->columns, config->take));
    if (!config->take.count) {
        SB_TRY(take_other_columns(memory, r));
    }
    if (r->columns.count != 1 + dim && r->columns.count != 2) {
        return REFUSE("%s: has %" PRId64 " columns beside the id, and the dim is %" PRId64
                      "; list those to read under take",
                      path, r->columns.count - 1, dim);
    }
    source_request request = {.path = path, .dialect = &r->dialect, .columns = r->columns};
    return source_open(memory, &request, &r->source);
}

static sb_status add_number(vector_reader *r, span cell, decimal_mark mark, int64_t *count)
{
    double number = 0;
    if (!parse_stats_read_number(&r->marks, r->source.line, cell, mark, &number) ||
        fabs(number) > FLT_MAX) {
        return REFUSE(QUOTED " is not a number that a float holds", QUOTE(cell));
    }
    if (*count < r->table->table.dim) {
        r->vector[*count] = (float)number;
    }
    ++*count;
    return SB_OK;
}

/* Python writes a list with commas, and NumPy with runs of white space. */
static sb_status add_list(vector_reader *r, span cell, int64_t *count)
{
    span list = value_open_list(cell);
    for (int64_t first = 0; first < list.length;) {
        int64_t end = first;
        while (end < list.length && !strchr(",| \t\r\n" TYPED_LIST_SEPARATOR, list.data[end])) {
            end++;
        }
        if (end > first) {
            SB_TRY(add_number(r, (span){list.data + first, end - first}, MARK_POINT, count));
        }
        first = end + 1;
    }
    return SB_OK;
}

static sb_status read_vector(vector_reader *r)
{
    const source *from = &r->source;
    int64_t dim = r->table->table.dim;
    int64_t count = 0;
    for (int64_t i = 1; i < r->columns.count; i++) {
        span cell = source_cell(from, i);
        bool is_list = r->columns.count != 1 + dim || value_open_list(cell).length != cell.length;
        sb_status status =
            is_list ? add_list(r, cell, &count)
                    : add_number(r, cell, source_decimal_mark(from, &r->dialect), &count);
        if (status) {
            return status_at(status, "column \"%s\"", r->columns.items[i]);
        }
    }
    return count == dim
               ? SB_OK
               : REFUSE("the vector has %" PRId64 " numbers, and the dim is %" PRId64, count, dim);
}

/* As in 7.000000000000000000e+00, from numpy.savetxt. */
static bool is_scientific(span value)
{
    double number = 0;
    return value.length > 1 && value.data[1] == '.' &&
           memmem(value.data, (size_t)value.length, "e+", 2) && span_to_double(value, '.', &number);
}

/* Two values that are hashed to one row are not the same id. */
static sb_status read_new_id(vector_reader *r, span value, int64_t *id)
{
    if (value.length == 0) {
        return REFUSE("the id is empty");
    }
    id_digits room;
    value = r->keeps_fractions ? value : id_plain_spelling(value, &room);
    if (is_scientific(value)) {
        return REFUSE("id " QUOTED " is written as a real; write ids as the data has them",
                      QUOTE(value));
    }
    SB_TRY(id_of_value(r->table, value, id));
    uint64_t hash = r->table->ids == IDS_HASH ? hash_span(value) : random_bits(0, (uint64_t)*id);
    if (hash_index_find(&r->seen, hash) >= 0) {
        return REFUSE("id " QUOTED
                      " has a vector already, perhaps written another way, as 7 for 7.0; keep one",
                      QUOTE(value));
    }
    int64_t number = 0;
    return hash_index_add(r->memory, &r->seen, hash, &number);
}

static sb_status take_row(vector_reader *r)
{
    int64_t id = 0;
    SB_TRY(source_check_row(&r->source));
    SB_TRY(read_new_id(r, source_cell(&r->source, 0), &id));
    SB_TRY(read_vector(r));
    return r->take(r->user, id, r->vector);
}

static sb_status read_file(const char *path, vector_reader *r)
{
    SCOPED_ARENA(scratch);
    SB_TRY(open_file(&scratch, path, r));
    for (bool has_row = true; has_row;) {
        SB_TRY(stop_check());
        SB_TRY(source_at(&r->source, source_next(&r->source, &has_row)));
        if (has_row) {
            SB_TRY(source_at(&r->source, take_row(r)));
        }
    }
    return parse_stats_check_whole(&r->marks, path, &DATA_DEFAULTS, 0);
}

sb_status vector_files_read(const sb_job *job, const table_config *table, vector_taker *take,
                            void *user)
{
    SCOPED_ARENA(scratch);
    vector_reader r = {.memory = &scratch,
                       .table = table,
                       .take = take,
                       .user = user,
                       .keeps_fractions = job->data.zero_fraction == FRACTION_KEPT};
    name_list files;
    SB_TRY(paths_expand(&scratch, job, vector_files_of(table), &files));
    SB_TRY(RESERVE(&scratch, r.vector, table->table.dim));
    for (int64_t i = 0; i < files.count; i++) {
        SB_TRY(read_file(files.items[i], &r));
    }
    return r.seen.count > 0 ? SB_OK : REFUSE("%s: has no vectors", files.items[0]);
}
