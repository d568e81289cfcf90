/* A delta has some rows of each table, listed in its NAME.rows, and all of each other tensor. */
#include "serve/delta.h"

#include "store/table_arrays.h"
#include "store/vocabularies.h"

typedef struct patcher {
    arena *memory;
    const image *old;
    const checked_file *delta;
    image *made;
} patcher;

/* A tensor of the delta, and where its rows go. */
typedef struct change {
    const checked_tensor *values;
    const int64_t *rows; /* rising, or NULL if it has all */
    int64_t whole_rows;
} change;

static const checked_tensor *find(const checked_file *delta, const char *name)
{
    int64_t number = dictionary_find(&delta->names, span_of(name));
    return number < 0 ? NULL : &delta->tensors[number];
}

static int64_t row_of(const change *c, int64_t position)
{
    return c->rows ? c->rows[position] : position;
}

static sb_status find_change(const checked_file *delta, const char *name, int64_t whole_rows,
                             change *c)
{
    SCOPED_ARENA(scratch);
    const char *listing_name = NULL;
    const char *ending = strrchr(name, '.');
    SB_TRY(
        arena_print(&scratch, &listing_name, "%.*s.rows", ending ? (int)(ending - name) : 0, name));
    const checked_tensor *listing = find(delta, listing_name);
    *c = (change){find(delta, name), listing ? (const int64_t *)listing->data : NULL, whole_rows};
    bool is_sound =
        c->values && c->values->shape.rows == (listing ? listing->shape.rows : whole_rows) &&
        (!listing || (listing->shape.type == TENSOR_I64 && listing->shape.dimensions == 1));
    for (int64_t i = 0; is_sound && i < c->values->shape.rows; i++) {
        is_sound = row_of(c, i) > (i ? row_of(c, i - 1) : -1) && row_of(c, i) < whole_rows;
    }
    return is_sound
               ? SB_OK
               : REFUSE("is damaged: it lacks tensor \"%s\", or a rising list of its rows", name);
}

static sb_status put_row(arena *memory, image_tensor *t, uint64_t hash, const char *row)
{
    int64_t place = 0;
    SB_TRY(hash_index_add(memory, &t->patched, hash, &place));
    memcpy(t->patch + tensor_bytes(&t->whole.shape, place), row,
           (size_t)tensor_bytes(&t->whole.shape, 1));
    return SB_OK;
}

/* `old` has the same type and columns and no more rows, and the change has all that it lacks. */
static sb_status patch(arena *memory, const image_tensor *old, const change *c, image_tensor *t)
{
    const tensor *shape = &c->values->shape;
    *t = (image_tensor){.whole = {*shape, old->whole.data, old->whole.checksum}};
    t->whole.shape.rows = c->whole_rows;
    SB_TRY(RESERVE(memory, t->patch, tensor_bytes(shape, old->patched.count + shape->rows)));
    for (int64_t i = 0; i < old->patched.count; i++) {
        SB_TRY(put_row(memory, t, old->patched.hashes[i], old->patch + tensor_bytes(shape, i)));
    }
    for (int64_t i = 0; i < shape->rows; i++) {
        int64_t row = row_of(c, i);
        const char *values = c->values->data + tensor_bytes(shape, i);
        t->whole.checksum += checksum_of_rows(shape, row, 1, values);
        t->whole.checksum -=
            row < old->whole.shape.rows ? checksum_of_rows(shape, row, 1, image_row(old, row)) : 0;
        SB_TRY(put_row(memory, t, patch_hash(row), values));
    }
    return SB_OK;
}

static sb_status check_fits(const image_tensor *old, const change *c)
{
    const tensor *had = &old->whole.shape;
    const tensor *given = &c->values->shape;
    int64_t new_rows = 0;
    for (int64_t i = 0; i < given->rows; i++) {
        new_rows += row_of(c, i) >= had->rows;
    }
    if (had->rows > 0 && had->type != given->type) {
        return REFUSE("has %s in \"%s\", where the model has %s; export both with the same --dtype",
                      TENSOR_TYPE_NAMES[given->type], given->name, TENSOR_TYPE_NAMES[had->type]);
    }
    return had->columns == given->columns && new_rows == c->whole_rows - had->rows
               ? SB_OK
               : REFUSE("was made for another model: \"%s\" has another shape in this one",
                        given->name);
}

static sb_status patch_tensor(const patcher *p, const char *name, int64_t whole_rows)
{
    change c;
    image_tensor patched;
    const image_tensor nothing = {0};
    SB_TRY(find_change(p->delta, name, whole_rows, &c));
    const image_tensor *old = image_find(p->old, name);
    bool has_all = c.values->shape.rows == whole_rows;
    old = old && !has_all ? old : &nothing;
    SB_TRY(has_all ? SB_OK : check_fits(old, &c));
    SB_TRY(patch(p->memory, old, &c, &patched));
    return image_add(p->memory, p->made, patched);
}

static sb_status patch_tensors(const patcher *p)
{
    SCOPED_ARENA(scratch);
    const char *text = tensor_file_metadata(&p->delta->opened, ROWS_METADATA);
    json_t *all = NULL;
    SB_TRY(json_parse(&scratch, span_of(text ? text : ""), &all));
    const char *name = NULL;
    json_t *rows = NULL;
    json_object_foreach (all, name, rows) {
        SB_TRY(patch_tensor(p, name, json_integer_value(rows)));
    }
    return SB_OK;
}

/* The delta has the words of its rows but the first. If one is missing, so is the checksum. */
static sb_status merge_words(const patcher *p, int64_t table, const dictionary *changed)
{
    SCOPED_ARENA(scratch);
    const char *table_name = p->made->job->tables.items[table].table.name;
    int64_t old_table = job_find_table(p->old->job, table_name);
    const dictionary *kept =
        old_table < 0 ? &(dictionary){0} : &p->old->codebook.vocabularies[old_table].words;
    const char *name = NULL;
    change c;
    SB_TRY(table_array_name(&scratch, MODEL_TABLES, table_name, ARRAY_WEIGHT, &name));
    const image_tensor *weights = image_find(p->made, name);
    SB_TRY(find_change(p->delta, name, weights ? weights->whole.shape.rows : 0, &c));
    int64_t skipped = c.values->shape.rows > 0 && row_of(&c, 0) == 0;
    int64_t changed_count = min64(changed->count, c.values->shape.rows - skipped);
    for (int64_t row = 1, next = 0; row < c.whole_rows; row++) {
        bool is_changed = next < changed_count && row_of(&c, skipped + next) == row;
        if (is_changed || row <= kept->count) {
            span word =
                is_changed ? dictionary_word(changed, next++) : dictionary_word(kept, row - 1);
            SB_TRY(vocabulary_add(p->memory, &p->made->codebook.vocabularies[table], word));
        }
    }
    return SB_OK;
}

static sb_status merge_codebooks(const patcher *p)
{
    SCOPED_ARENA(scratch);
    const sb_job *job = p->made->job;
    codebook *book = &p->made->codebook;
    codebook changed;
    SB_TRY(vocabularies_take(&scratch, job, &p->delta->opened, &changed));
    SB_TRY(codebook_init(p->memory, job, book));
    memcpy(book->means, changed.means, (size_t)book->dense_count * sizeof *book->means);
    memcpy(book->scales, changed.scales, (size_t)book->dense_count * sizeof *book->scales);
    for (int64_t t = 0; t < job->tables.count; t++) {
        SB_TRY(job->tables.items[t].ids == IDS_VOCABULARY
                   ? merge_words(p, t, &changed.vocabularies[t].words)
                   : SB_OK);
    }
    return SB_OK;
}

static sb_status check_steps(const patcher *p)
{
    int64_t since = 0;
    SB_TRY(metadata_step(p->delta->metadata, SINCE_METADATA, &since));
    return since <= p->old->step && p->old->step <= p->made->step
               ? SB_OK
               : REFUSE("leads from step %" PRId64 " to %" PRId64
                        ", but the model is of step %" PRId64
                        "; apply deltas in order, or export one with --since %" PRId64,
                        since, p->made->step, p->old->step, p->old->step);
}

static sb_status refuse_result(const patcher *p)
{
    return REFUSE("was made for another model of step %" PRId64
                  ": on this one, the result does not match its checksum; "
                  "take a whole export instead",
                  p->old->step);
}

static sb_status apply(const patcher *p)
{
    json_t *metadata = p->made->metadata;
    bool has_its_words = false;
    SB_TRY(check_steps(p));
    SB_TRY(patch_tensors(p));
    json_object_del(metadata, SINCE_METADATA);
    json_object_del(metadata, ROWS_METADATA);
    json_object_del(metadata, RESULT_METADATA);
    uint64_t checksum = checksum_of_metadata(metadata);
    for (int64_t i = 0; i < p->made->count; i++) {
        checksum += p->made->tensors[i].whole.checksum;
    }
    SB_TRY(metadata_has_checksum(p->delta->metadata, RESULT_METADATA, checksum) ? SB_OK
                                                                                : refuse_result(p));
    SB_TRY(merge_codebooks(p));
    SB_TRY(image_check_codebook(p->made, &has_its_words));
    return has_its_words ? metadata_set(metadata, CHECKSUM_METADATA, json_of_hash(checksum))
                         : refuse_result(p);
}

sb_status delta_apply(arena *memory, const image *old, const checked_file *delta, image *made)
{
    const char *path = delta->opened.file->path;
    if (!json_object_get(delta->metadata, SINCE_METADATA)) {
        return REFUSE("%s: is a whole model, not a delta from export --since", path);
    }
    SB_TRY(image_start(memory, delta->metadata, path, made));
    return status_at(apply(&(patcher){memory, old, delta, made}), "%s", path);
}
