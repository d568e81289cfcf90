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

static int64_t row_of(const change *c, int64_t position)
{
    return c->rows ? c->rows[position] : position;
}

static bool rows_rise(const change *c)
{
    int64_t last = -1;
    for (int64_t i = 0; i < c->values->shape.rows; i++) {
        if (row_of(c, i) <= last || row_of(c, i) >= c->whole_rows) {
            return false;
        }
        last = row_of(c, i);
    }
    return true;
}

static bool is_sound(const change *c, const checked_tensor *listing)
{
    if (!c->values) {
        return false;
    }
    if (!listing) {
        return c->values->shape.rows == c->whole_rows;
    }
    return listing->shape.type == TENSOR_I64 && listing->shape.dimensions == 1 &&
           listing->shape.rows == c->values->shape.rows && rows_rise(c);
}

static sb_status find_change(const checked_file *delta, const char *name, int64_t whole_rows,
                             change *c)
{
    SCOPED_ARENA(scratch);
    const char *listing_name = NULL;
    SB_TRY(sibling_array_name(&scratch, name, ARRAY_ROWS, &listing_name));
    const checked_tensor *listing = checked_file_find(delta, listing_name);
    *c = (change){.values = checked_file_find(delta, name),
                  .rows = listing ? (const int64_t *)listing->data : NULL,
                  .whole_rows = whole_rows};
    return is_sound(c, listing)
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

/* A change with all rows has them in their places, so the delta's own sum for it holds. */
static uint64_t checksum_after(const image_tensor *old, const change *c)
{
    const tensor *shape = &c->values->shape;
    if (shape->rows == c->whole_rows) {
        return c->values->checksum;
    }
    row_hasher hasher = row_hasher_of(shape);
    uint64_t checksum = old->whole.checksum;
    for (int64_t i = 0; i < shape->rows; i++) {
        int64_t row = row_of(c, i);
        checksum += checksum_of_row(hasher, row, c->values->data + i * hasher.row_bytes);
        if (row < old->whole.shape.rows) {
            checksum -= checksum_of_row(hasher, row, image_row(old, row));
        }
    }
    return checksum;
}

/* `old` has the same type and columns and no more rows, and the change has all that it lacks. */
static sb_status patch(arena *memory, const image_tensor *old, const change *c, image_tensor *t)
{
    const tensor *shape = &c->values->shape;
    *t = (image_tensor){.whole = {*shape, old->whole.data, checksum_after(old, c)}};
    t->whole.shape.rows = c->whole_rows;
    SB_TRY(RESERVE(memory, t->patch, tensor_bytes(shape, old->patched.count + shape->rows)));
    for (int64_t i = 0; i < old->patched.count; i++) {
        SB_TRY(put_row(memory, t, old->patched.hashes[i], old->patch + tensor_bytes(shape, i)));
    }
    for (int64_t i = 0; i < shape->rows; i++) {
        const char *values = c->values->data + tensor_bytes(shape, i);
        SB_TRY(put_row(memory, t, patch_hash(row_of(c, i)), values));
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
    if (!has_all) {
        SB_TRY(check_fits(old, &c));
    }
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

/* The delta has the words of its rows, but for row 0, which has none. If a word is missing, the
 * result fails its checksum. */
static sb_status merge_words(const patcher *p, int64_t table, const dictionary *kept,
                             const dictionary *changed)
{
    SCOPED_ARENA(scratch);
    vocabulary *merged = &p->made->codebook.vocabularies[table];
    const char *name = NULL;
    change c;
    SB_TRY(model_array_name(&scratch, p->made->job->tables.items[table].table.name, ARRAY_WEIGHT,
                            &name));
    const image_tensor *weights = image_find(p->made, name);
    SB_TRY(find_change(p->delta, name, weights ? weights->whole.shape.rows : 0, &c));
    int64_t skipped = c.values->shape.rows > 0 && row_of(&c, 0) == 0;
    int64_t changed_count = min64(changed->count, c.values->shape.rows - skipped);
    int64_t next = 0;
    for (int64_t row = 1; row < c.whole_rows; row++) {
        if (next < changed_count && row_of(&c, skipped + next) == row) {
            SB_TRY(vocabulary_add(p->memory, merged, dictionary_word(changed, next++)));
        } else if (row <= kept->count) {
            SB_TRY(vocabulary_add(p->memory, merged, dictionary_word(kept, row - 1)));
        }
    }
    return SB_OK;
}

static sb_status merge_codebooks(const patcher *p)
{
    SCOPED_ARENA(scratch);
    const sb_job *job = p->made->job;
    const dictionary no_words = {0};
    codebook *book = &p->made->codebook;
    codebook changed;
    dictionary old_tables = {0};
    SB_TRY(table_names_index(&scratch, p->old->job, &old_tables));
    SB_TRY(vocabularies_take(&scratch, job, &p->delta->opened, &changed));
    SB_TRY(codebook_init(p->memory, job, book));
    memcpy(book->means, changed.means, (size_t)book->dense_count * sizeof *book->means);
    memcpy(book->scales, changed.scales, (size_t)book->dense_count * sizeof *book->scales);
    for (int64_t t = 0; t < job->tables.count; t++) {
        const table_config *table = &job->tables.items[t];
        int64_t old = dictionary_find(&old_tables, span_of(table->table.name));
        const dictionary *kept = old < 0 ? &no_words : &p->old->codebook.vocabularies[old].words;
        if (table->ids == IDS_VOCABULARY) {
            SB_TRY(merge_words(p, t, kept, &changed.vocabularies[t].words));
        }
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
    if (!metadata_has_checksum(p->delta->metadata, RESULT_METADATA, checksum)) {
        SB_TRY(refuse_result(p));
    }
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
