/* Applies a delta. A delta has some rows of each table, listed in its NAME.rows, and all of every
 * other tensor. The work on the old image is at most a small multiple of the delta's size. */
#include "serve/image.h"
#include "store/table_arrays.h"
#include "store/vocabularies.h"

/* A tensor is rebuilt if the delta has at least 1 / this of its rows. That is then faster than an
 * overlay, and frees the rows that earlier deltas replaced. */
enum { REBUILT_FRACTION = 4 };

typedef struct patcher {
    arena *memory;
    const image *old;
    const checked_file *delta;
    image *made;
} patcher;

/* A tensor of the delta, and where its rows go. */
typedef struct change {
    const checked_tensor *values;
    const checked_tensor *listing; /* its row numbers, ascending; or NULL if it has all rows */
    int64_t whole_rows;
} change;

static int64_t row_of(const change *c, int64_t position)
{
    return c->listing ? ((const int64_t *)c->listing->data)[position] : position;
}

static span values_at(const change *c, int64_t position)
{
    int64_t bytes = tensor_bytes(&c->values->shape, 1);
    return (span){c->values->data + position * bytes, bytes};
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

static bool is_sound(const change *c)
{
    const checked_tensor *listing = c->listing;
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
    *c = (change){checked_file_find(delta, name), checked_file_find(delta, listing_name),
                  whole_rows};
    return is_sound(c)
               ? SB_OK
               : REFUSE("is damaged: it lacks tensor \"%s\", or a rising list of its rows", name);
}

/* rebuild and patch both fill in `t`, which starts as `old` with the new number of rows. The change
 * has all the rows that `old` lacks. */
static sb_status rebuild(arena *memory, const image_tensor *old, const change *c, image_tensor *t)
{
    char *data = NULL;
    SB_TRY(shared_arena_new(memory, &t->whole.storage));
    SB_TRY(RESERVE(&t->whole.storage->memory, data, tensor_bytes(&t->whole.shape, c->whole_rows)));
    image_copy_rows(old, (range){0, old->whole.shape.rows}, data);
    for (int64_t i = 0; i < c->values->shape.rows; i++) {
        span values = values_at(c, i);
        memcpy(data + row_of(c, i) * values.length, values.data, (size_t)values.length);
    }
    t->whole.data = data;
    return SB_OK;
}

static sb_status patch(arena *memory, const image_tensor *old, const change *c, image_tensor *t)
{
    t->changed = (size_list){(int64_t *)c->listing->data, c->listing->shape.rows};
    SB_TRY(shared_arena_hold(memory, c->listing->storage));
    SB_TRY(overlay_derive(memory, old->patch, &t->patch));
    for (int64_t i = 0; i < c->values->shape.rows; i++) {
        int64_t row = row_of(c, i);
        span values = values_at(c, i);
        bool is_same = row < old->whole.shape.rows &&
                       memcmp(image_row(old, row), values.data, (size_t)values.length) == 0;
        SB_TRY(is_same ? SB_OK : overlay_put(t->patch, (uint64_t)row, values));
    }
    return SB_OK;
}

static uint64_t checksum_after(const image_tensor *old, const change *c)
{
    row_hasher hasher = row_hasher_of(&c->values->shape);
    uint64_t checksum = old->whole.checksum;
    overlay_prefetch(old->patch, (sb_ints){c->listing->data, c->listing->shape.rows, SB_INT64});
    for (int64_t i = 0; i < c->values->shape.rows; i++) {
        int64_t row = row_of(c, i);
        checksum += checksum_of_row(hasher, row, values_at(c, i).data);
        if (row < old->whole.shape.rows) {
            checksum -= checksum_of_row(hasher, row, image_row(old, row));
        }
    }
    return checksum;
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

/* Adds a tensor to the new image. If the delta has all its rows, the delta's own copy is used. */
static sb_status patch_tensor(const patcher *p, const char *name, int64_t whole_rows)
{
    change c;
    const image_tensor nothing = {0};
    SB_TRY(find_change(p->delta, name, whole_rows, &c));
    image_tensor made = {.whole = *c.values};
    if (c.values->shape.rows < whole_rows) {
        const image_tensor *old = image_find(p->old, name);
        old = old ? old : &nothing;
        SB_TRY(check_fits(old, &c));
        made.whole = (checked_tensor){c.values->shape, old->whole.data, checksum_after(old, &c),
                                      old->whole.storage};
        made.whole.shape.rows = whole_rows;
        SB_TRY(c.values->shape.rows >= divide_up(whole_rows, REBUILT_FRACTION)
                   ? rebuild(p->memory, old, &c, &made)
                   : patch(p->memory, old, &c, &made));
    }
    return image_add(p->memory, p->made, made);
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

/* A vocabulary's words are never renumbered, so only the delta's last `count` words are new. */
static sb_status append_words(const patcher *p, int64_t table, int64_t old_table, int64_t count)
{
    vocabulary *v = &p->made->codebook.vocabularies[table];
    image_words *words = &p->made->words[table];
    const image_words *old = &p->old->words[old_table];
    const dictionary listed = v->words;
    words->storage = old->storage;
    SB_TRY(shared_arena_hold(p->memory, old->storage));
    SB_TRY(words_digest_derive(p->memory, old->digest, &words->digest));
    words_digest_add(words->digest, &listed, listed.count - count);
    return vocabulary_append(p->memory, &p->old->codebook.vocabularies[old_table], &listed,
                             listed.count - count, v);
}

/* On entry the new vocabulary has only the words of the delta's rows, allocated in `storage`. If
 * they cannot extend the old vocabulary it stays so, and fails the checksum unless it is
 * complete. */
static sb_status merge_words(const patcher *p, int64_t table, int64_t old_table,
                             shared_arena *storage)
{
    SCOPED_ARENA(scratch);
    const char *name = NULL;
    SB_TRY(model_array_name(&scratch, p->made->job->tables.items[table].table.name, ARRAY_WEIGHT,
                            &name));
    const image_tensor *weights = image_find(p->made, name);
    int64_t size = weights ? weights->whole.shape.rows - 1 : 0; /* row 0 has no word */
    int64_t listed = vocabulary_size(&p->made->codebook.vocabularies[table]);
    if (listed < size && old_table >= 0) {
        int64_t added = size - vocabulary_size(&p->old->codebook.vocabularies[old_table]);
        if (added >= 0 && added <= listed) {
            return append_words(p, table, old_table, added);
        }
    }
    return image_take_words(p->memory, p->made, table, storage);
}

static sb_status merge_codebooks(const patcher *p)
{
    SCOPED_ARENA(scratch);
    const sb_job *job = p->made->job;
    shared_arena *storage = NULL;
    dictionary old_tables = {0};
    SB_TRY(table_names_index(&scratch, p->old->job, &old_tables));
    SB_TRY(shared_arena_new(p->memory, &storage));
    SB_TRY(vocabularies_take(&storage->memory, job, &p->delta->opened, &p->made->codebook));
    SB_TRY(RESERVE(p->memory, p->made->words, job->tables.count));
    for (int64_t t = 0; t < job->tables.count; t++) {
        const table_config *table = &job->tables.items[t];
        if (table->ids == IDS_VOCABULARY) {
            int64_t old_table = dictionary_find(&old_tables, span_of(table->table.name));
            SB_TRY(merge_words(p, t, old_table, storage));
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
        return refuse_result(p);
    }
    SB_TRY(merge_codebooks(p));
    return image_has_its_codebook(p->made)
               ? metadata_set(metadata, CHECKSUM_METADATA, json_of_hash(checksum))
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
