/* Reads small data whole. Of large data it reads stretches from across the files, since a file may
 * be sorted and a partition's key is constant. Malformed rows are skipped: training reports them.
 */
#include "starter/excerpt_reader.h"

#include "base/random.h"
#include "base/stop.h"
#include "source/source.h"
#include "source/values.h"

/* The budget of an excerpt ends at any of these. A cost is a fraction of that budget. */
enum { MAX_ROWS = 1000000, MAX_BYTES = 128 << 20, MAX_CELLS_HELD = 16 << 20 };
enum { MAX_FILES = 32, STRETCHES = 8 };

typedef struct excerpt_reader {
    arena *memory;
    data_excerpt *excerpt;
    source_request request;
    double cost;
    int64_t bad_rows;
    sb_status first_fault; /* of those rows */
    bool suggests_backslash;
} excerpt_reader;

typedef struct sized_file {
    const char *path;
    int64_t bytes;
} sized_file;

static sb_status keep_cell(excerpt_reader *r, const source *from, int64_t column)
{
    data_excerpt *x = r->excerpt;
    excerpt_column *c = &x->columns[column];
    span cell = source_cell(from, column);
    int64_t value = 0;
    if (column >= x->label_count && value_is_among(cell, x->config->missing)) {
        cell.length = 0;
    }
    c->own_separator = c->own_separator ? c->own_separator : source_list_separator(from, column);
    SB_TRY(counted_values_add(r->memory, &c->values, cell.length ? cell : span_of(""), 1, &value));
    SB_TRY(RESERVE(r->memory, c->cells, x->rows + 1));
    c->cells[x->rows] = (int32_t)value;
    return SB_OK;
}

static sb_status keep_row(excerpt_reader *r, const source *from, row_place place, int64_t *bytes)
{
    data_excerpt *x = r->excerpt;
    for (int64_t i = 0; i < x->column_count; i++) {
        *bytes += source_cell(from, i).length + 1;
        SB_TRY(keep_cell(r, from, i));
    }
    x->mark = x->rows == 0 ? source_decimal_mark(from, r->request.dialect) : x->mark;
    SB_TRY(RESERVE(r->memory, x->places, x->rows + 1));
    x->places[x->rows++] = place;
    return SB_OK;
}

static sb_status take_row(excerpt_reader *r, const source *from, bool knows_lines)
{
    int64_t bytes = 0;
    sb_status fault = source_check_row(from);
    if (!fault) {
        SB_TRY(
            keep_row(r, from, (row_place){r->request.path, knows_lines ? from->line : 0}, &bytes));
    } else {
        r->bad_rows++;
        r->suggests_backslash |= source_suggests_backslash(from);
        r->first_fault = status_first(r->first_fault, source_at(from, fault));
    }
    r->cost += fmax(fmax(1.0 / MAX_ROWS, (double)bytes / MAX_BYTES),
                    (double)r->excerpt->column_count / MAX_CELLS_HELD);
    return SB_OK;
}

/* Reads rows until the excerpt_reader's cost reaches `limit`, or `*has_more` turns false. */
static sb_status read_until(excerpt_reader *r, source *from, double limit, bool knows_lines,
                            bool *has_more)
{
    do {
        SB_TRY(stop_check_turn(r->excerpt->rows + r->bad_rows));
        SB_TRY(source_at(from, source_next(from, has_more)));
        SB_TRY(*has_more ? take_row(r, from, knows_lines) : SB_OK);
    } while (*has_more && r->cost < limit);
    return SB_OK;
}

static sb_status read_later_stretch(excerpt_reader *r, int64_t stretch, double allowance)
{
    source from;
    SCOPED_ARENA(scratch);
    bool has_more = false;
    SB_TRY(source_open(&scratch, &r->request, &from));
    SB_TRY(source_narrow(&from, stretch, STRETCHES, 0));
    return read_until(r, &from, r->cost + allowance, false, &has_more);
}

/* Spends about `allowance`, and adds the file's likely number of rows to `*rows`. */
static sb_status read_file(excerpt_reader *r, double allowance, double *rows)
{
    source from;
    SCOPED_ARENA(scratch);
    data_excerpt *x = r->excerpt;
    int64_t rows_before = x->rows;
    double cost_before = r->cost;
    bool has_more = false;
    SB_TRY(source_open(&scratch, &r->request, &from));
    SB_TRY(read_until(r, &from, cost_before + allowance / STRETCHES, true, &has_more));
    bool skips = has_more && source_kind_is_divisible(from.kind) &&
                 r->cost - cost_before > allowance * source_fraction_read(&from);
    if (has_more && !skips) {
        SB_TRY(read_until(r, &from, cost_before + allowance, true, &has_more));
    }
    *rows += (double)(x->rows - rows_before) / (has_more ? source_fraction_read(&from) : 1);
    x->is_whole &= !has_more;
    for (int64_t stretch = 1; skips && stretch < STRETCHES; stretch++) {
        SB_TRY(read_later_stretch(r, stretch, allowance / STRETCHES));
    }
    return SB_OK;
}

/* A file that cannot be opened counts as empty here, and fails if it is read. */
static sb_status measure_files(arena *memory, name_list paths, sized_file **files, double *bytes)
{
    SB_TRY(RESERVE(memory, *files, paths.count));
    for (int64_t i = 0; i < paths.count; i++) {
        SCOPED_ARENA(scratch);
        file *f = NULL;
        bool is_open = !status_failed(file_open(&scratch, paths.items[i], FILE_READ, &f));
        (*files)[i] = (sized_file){paths.items[i], is_open ? f->bytes : 0};
        *bytes += (double)(*files)[i].bytes;
    }
    return SB_OK;
}

/* Keeps the files that hold a random byte of each of MAX_FILES equal parts of all the bytes. A
 * fixed stride could meet the same partition of every day. */
static int64_t thin_out(sized_file *files, int64_t count, double bytes)
{
    int64_t kept = 0;
    uint64_t part = 0;
    double end = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t first_part = part;
        end += (double)files[i].bytes;
        while (part < MAX_FILES &&
               ((double)part + random_unit(0, part)) * bytes <= end * MAX_FILES) {
            part++;
        }
        if (part > first_part) {
            files[kept++] = files[i];
        }
    }
    return kept;
}

/* Each file has a part of the remaining budget that follows its size. */
static sb_status read_files(excerpt_reader *r, name_list paths)
{
    SCOPED_ARENA(scratch);
    data_excerpt *x = r->excerpt;
    sized_file *files = NULL;
    double all_bytes = 0;
    double chosen_bytes = 0;
    double rows = 0;
    SB_TRY(measure_files(&scratch, paths, &files, &all_bytes));
    int64_t count = paths.count > MAX_FILES ? thin_out(files, paths.count, all_bytes) : paths.count;
    for (int64_t i = 0; i < count; i++) {
        chosen_bytes += (double)files[i].bytes;
    }
    x->is_whole = count == paths.count;
    double bytes_left = chosen_bytes;
    for (int64_t i = 0; i < count; i++) {
        r->request.path = files[i].path;
        SB_TRY(read_file(r, (1 - r->cost) * (double)files[i].bytes / fmax(bytes_left, 1), &rows));
        bytes_left -= (double)files[i].bytes;
    }
    x->total_rows = max64(x->rows, llround(rows * all_bytes / fmax(chosen_bytes, 1)));
    return SB_OK;
}

static sb_status read_excerpt(excerpt_reader *r, name_list files, const data_config *data)
{
    name_list names = r->request.columns;
    data_excerpt *x = r->excerpt;
    *x = (data_excerpt){x->path, data, .column_count = names.count,
                        .label_count = data->labels.count};
    SB_TRY(RESERVE(r->memory, x->columns, names.count));
    for (int64_t i = 0; i < names.count; i++) {
        int64_t empty = 0;
        x->columns[i].name = names.items[i];
        SB_TRY(counted_values_add(r->memory, &x->columns[i].values, span_of(""), 0, &empty));
    }
    sb_status status = read_files(r, files);
    if (!status && x->rows == 0) {
        return r->first_fault ? r->first_fault : REFUSE("%s: has no rows", x->path);
    }
    sb_status_free(r->first_fault);
    return status;
}

sb_status excerpt_read(arena *memory, name_list files, name_list columns, data_config *data,
                       data_excerpt *x)
{
    const excerpt_reader fresh = {memory, x,
                                  .request = {.dialect = &data->dialect, .columns = columns}};
    excerpt_reader first = fresh;
    sb_status status = read_excerpt(&first, files, data);
    if (first.suggests_backslash && data->dialect.escape != ESCAPE_BACKSLASH) {
        excerpt_reader second = fresh;
        data_excerpt escaped = {.path = x->path};
        second.excerpt = &escaped;
        data->dialect.escape = ESCAPE_BACKSLASH;
        if (!status_failed(read_excerpt(&second, files, data)) &&
            second.bad_rows < first.bad_rows) {
            *x = escaped;
            sb_status_free(status);
            status = SB_OK;
        } else {
            data->dialect.escape = ESCAPE_QUOTE;
        }
    }
    SB_TRY(status);
    excerpt_choose_entities(x);
    return SB_OK;
}
