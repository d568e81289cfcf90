/* Reads small data whole. Of large data it reads stretches from across the files, since a file may
 * be sorted and a partition's key is constant. Malformed rows are skipped: training reports them.
 */
#include "starter/sampling.h"

#include <sys/stat.h>

#include "base/random.h"
#include "source/source.h"
#include "source/values.h"

/* The budget of a sample ends at any of these. A cost is a fraction of that budget. */
enum { MAX_ROWS = 1000000, MAX_BYTES = 128 << 20, MAX_CELLS_HELD = 16 << 20 };
enum { MAX_FILES = 32, STRETCHES = 8 };

typedef struct sampler {
    arena *memory;
    data_sample *sample;
    source_request request;
    double cost;
    int64_t bad_rows;
    sb_status first_fault; /* of those rows */
    bool suggests_backslash;
} sampler;

typedef struct sized_file {
    const char *path;
    int64_t bytes;
} sized_file;

static sb_status keep_cell(sampler *r, const source *from, int64_t column)
{
    data_sample *s = r->sample;
    column_sample *c = &s->columns[column];
    span cell = source_cell(from, column);
    int64_t value = 0;
    if (column >= s->label_count && value_is_among(cell, s->config->missing)) {
        cell.length = 0;
    }
    c->own_separator = c->own_separator ? c->own_separator : source_list_separator(from, column);
    SB_TRY(counted_values_add(r->memory, &c->values, cell.length ? cell : span_of(""), 1, &value));
    SB_TRY(RESERVE(r->memory, c->cells, s->rows + 1));
    c->cells[s->rows] = (int32_t)value;
    return SB_OK;
}

static sb_status keep_row(sampler *r, const source *from, row_place place, int64_t *bytes)
{
    data_sample *s = r->sample;
    for (int64_t i = 0; i < s->column_count; i++) {
        *bytes += source_cell(from, i).length + 1;
        SB_TRY(keep_cell(r, from, i));
    }
    s->mark = s->rows == 0 ? source_decimal_mark(from, r->request.dialect) : s->mark;
    SB_TRY(RESERVE(r->memory, s->places, s->rows + 1));
    s->places[s->rows++] = place;
    return SB_OK;
}

static sb_status take_row(sampler *r, const source *from, bool knows_lines)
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
                    (double)r->sample->column_count / MAX_CELLS_HELD);
    return SB_OK;
}

/* Reads rows until the sampler's cost reaches `limit`, or `*has_more` turns false. */
static sb_status read_until(sampler *r, source *from, double limit, bool knows_lines,
                            bool *has_more)
{
    do {
        SB_TRY(source_at(from, source_next(from, has_more)));
        SB_TRY(*has_more ? take_row(r, from, knows_lines) : SB_OK);
    } while (*has_more && r->cost < limit);
    return SB_OK;
}

static sb_status read_later_stretch(sampler *r, int64_t stretch, double allowance)
{
    source from;
    SCOPED_ARENA(scratch);
    bool has_more = false;
    SB_TRY(source_open(&scratch, &r->request, &from));
    SB_TRY(source_narrow(&from, stretch, STRETCHES, 0));
    return read_until(r, &from, r->cost + allowance, false, &has_more);
}

/* Spends about `allowance`, and adds the file's likely number of rows to `*rows`. */
static sb_status read_file(sampler *r, double allowance, double *rows)
{
    source from;
    SCOPED_ARENA(scratch);
    data_sample *s = r->sample;
    int64_t rows_before = s->rows;
    double cost_before = r->cost;
    bool has_more = false;
    SB_TRY(source_open(&scratch, &r->request, &from));
    SB_TRY(read_until(r, &from, cost_before + allowance / STRETCHES, true, &has_more));
    bool skips = has_more && source_kind_is_divisible(from.kind) &&
                 r->cost - cost_before > allowance * source_fraction_read(&from);
    if (has_more && !skips) {
        SB_TRY(read_until(r, &from, cost_before + allowance, true, &has_more));
    }
    *rows += (double)(s->rows - rows_before) / (has_more ? source_fraction_read(&from) : 1);
    s->is_whole &= !has_more;
    for (int64_t stretch = 1; skips && stretch < STRETCHES; stretch++) {
        SB_TRY(read_later_stretch(r, stretch, allowance / STRETCHES));
    }
    return SB_OK;
}

/* A file that cannot be examined counts as empty here, and fails if it is opened. */
static sb_status measure_files(arena *memory, name_list paths, sized_file **files, double *bytes)
{
    SB_TRY(RESERVE(memory, *files, paths.count));
    for (int64_t i = 0; i < paths.count; i++) {
        struct stat facts;
        (*files)[i] =
            (sized_file){paths.items[i], stat(paths.items[i], &facts) ? 0 : facts.st_size};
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
static sb_status read_files(sampler *r, name_list paths)
{
    SCOPED_ARENA(scratch);
    data_sample *s = r->sample;
    sized_file *files = NULL;
    double all_bytes = 0;
    double chosen_bytes = 0;
    double rows = 0;
    SB_TRY(measure_files(&scratch, paths, &files, &all_bytes));
    int64_t count = paths.count > MAX_FILES ? thin_out(files, paths.count, all_bytes) : paths.count;
    for (int64_t i = 0; i < count; i++) {
        chosen_bytes += (double)files[i].bytes;
    }
    s->is_whole = count == paths.count;
    double bytes_left = chosen_bytes;
    for (int64_t i = 0; i < count; i++) {
        r->request.path = files[i].path;
        SB_TRY(read_file(r, (1 - r->cost) * (double)files[i].bytes / fmax(bytes_left, 1), &rows));
        bytes_left -= (double)files[i].bytes;
    }
    s->total_rows = max64(s->rows, llround(rows * all_bytes / fmax(chosen_bytes, 1)));
    return SB_OK;
}

static sb_status read_sample(sampler *r, name_list files, const data_config *data)
{
    name_list names = r->request.columns;
    data_sample *s = r->sample;
    *s = (data_sample){s->path, data, .column_count = names.count,
                       .label_count = data->labels.count};
    SB_TRY(RESERVE(r->memory, s->columns, names.count));
    for (int64_t i = 0; i < names.count; i++) {
        int64_t empty = 0;
        s->columns[i].name = names.items[i];
        SB_TRY(counted_values_add(r->memory, &s->columns[i].values, span_of(""), 0, &empty));
    }
    sb_status status = read_files(r, files);
    if (!status && s->rows == 0) {
        return r->first_fault ? r->first_fault : REFUSE("%s: has no rows", s->path);
    }
    sb_status_free(r->first_fault);
    return status;
}

sb_status sampling_read(arena *memory, name_list files, name_list columns, data_config *data,
                        data_sample *s)
{
    const sampler fresh = {memory, s, .request = {.dialect = &data->dialect, .columns = columns}};
    sampler first = fresh;
    sb_status status = read_sample(&first, files, data);
    if (first.suggests_backslash && data->dialect.escape != ESCAPE_BACKSLASH) {
        sampler second = fresh;
        data_sample escaped = {.path = s->path};
        second.sample = &escaped;
        data->dialect.escape = ESCAPE_BACKSLASH;
        if (!status_failed(read_sample(&second, files, data)) && second.bad_rows < first.bad_rows) {
            *s = escaped;
            sb_status_free(status);
            status = SB_OK;
        } else {
            data->dialect.escape = ESCAPE_QUOTE;
        }
    }
    SB_TRY(status);
    sample_choose_keys(s);
    return SB_OK;
}
