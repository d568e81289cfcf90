/* Reads an image from an export's files, and writes one back. */
#include "serve/image.h"

#include <assert.h>

#include "format/tensor_slices.h"
#include "store/export/export_files.h"
#include "store/scaling_tensors.h"

enum { CHUNK_BYTES = 1 << 20 };

void image_copy_rows(const image_tensor *t, range rows, void *to)
{
    const tensor *shape = &t->whole.shape;
    int64_t at_once = t->patch ? 1 : range_size(rows);
    for (int64_t row = rows.begin; row < rows.end; row += at_once) {
        memcpy((char *)to + tensor_bytes(shape, row - rows.begin), image_row(t, row),
               (size_t)tensor_bytes(shape, at_once));
    }
}

sb_status image_start(arena *memory, const json_t *metadata, const char *path, image *made)
{
    *made = (image){.metadata = json_deep_copy(metadata)};
    const char *job = json_string_value(json_object_get(metadata, JOB_METADATA));
    SB_TRY(json_own(memory, made->metadata));
    SB_TRY(status_at(status_first(metadata_step(metadata, STEP_METADATA, &made->step),
                                  metadata_check_hash(metadata)),
                     "%s", path));
    return job_parse_stored(memory, path, span_of(job ? job : ""), &made->job);
}

sb_status image_add(arena *memory, image *made, image_tensor added)
{
    assert(made->job); /* image_start has succeeded */
    const char **name = &added.whole.shape.name;
    SB_TRY(arena_print(memory, name, "%s", *name));
    SB_TRY(dictionary_add_unique(memory, &made->names, *name, "tensor"));
    SB_TRY(shared_arena_hold(memory, added.whole.storage));
    SB_TRY(RESERVE(memory, made->tensors, made->count + 1));
    made->tensors[made->count++] = added;
    return SB_OK;
}

sb_status image_take_words(arena *memory, image *made, int64_t table, shared_arena *storage)
{
    image_words *words = &made->words[table];
    words->storage = storage;
    SB_TRY(words_digest_derive(memory, NULL, &words->digest));
    words_digest_add(words->digest, &made->codebook.vocabularies[table].words, 0);
    return shared_arena_hold(memory, storage);
}

bool image_has_its_codebook(const image *made)
{
    uint64_t checksum = 0;
    for (const image_words *w = made->words; w < made->words + made->job->tables.count; w++) {
        checksum = w->digest ? checksum_after_words(checksum, w->digest) : checksum;
    }
    return metadata_has_checksum(made->metadata, VOCABULARIES_METADATA,
                                 checksum_after_scaling(checksum, made->job, &made->codebook));
}

const image_tensor *image_find(const image *from, const char *name)
{
    int64_t number = dictionary_find(&from->names, span_of(name));
    return number < 0 ? NULL : &from->tensors[number];
}

sb_status image_of_export(arena *memory, const checked_file *from, image *made)
{
    const char *path = from->opened.file->path;
    shared_arena *words = NULL;
    if (json_object_get(from->metadata, SINCE_METADATA)) {
        return REFUSE("%s: is a delta, not a whole model; apply it to the export that it follows",
                      path);
    }
    SB_TRY(image_start(memory, from->metadata, path, made));
    for (int64_t i = 0; i < from->count; i++) {
        SB_TRY(image_add(memory, made, (image_tensor){.whole = from->tensors[i]}));
    }
    SB_TRY(shared_arena_new(memory, &words));
    SB_TRY(
        export_read_vocabularies(&words->memory, path, from->metadata, made->job, &made->codebook));
    SB_TRY(RESERVE(memory, made->words, made->job->tables.count));
    for (int64_t t = 0; t < made->job->tables.count; t++) {
        if (made->job->tables.items[t].ids == IDS_VOCABULARY) {
            SB_TRY(image_take_words(memory, made, t, words));
        }
    }
    return SB_OK;
}

static sb_status write_tensor(const file *to, const tensor *placed, const image_tensor *t)
{
    SCOPED_ARENA(scratch);
    int64_t bytes = tensor_bytes(placed, 1);
    int64_t at_once = divide_up(CHUNK_BYTES, bytes);
    char *chunk = NULL;
    SB_TRY(RESERVE(&scratch, chunk, at_once * bytes));
    for (int64_t first = 0; first < placed->rows; first += at_once) {
        int64_t count = min64(at_once, placed->rows - first);
        image_copy_rows(t, (range){first, first + count}, chunk);
        SB_TRY(tensor_write_rows(to, placed, first, count, chunk));
    }
    return SB_OK;
}

static sb_status write_draft(const image *saved, const file *to)
{
    SCOPED_ARENA(scratch);
    slice_list list = {.metadata = json_deep_copy(saved->metadata)};
    SB_TRY(json_own(&scratch, list.metadata));
    for (int64_t i = 0; i < saved->count; i++) {
        SB_TRY(slices_add_tensor(&scratch, &list, saved->tensors[i].whole.shape));
    }
    SB_TRY(slices_write_header(&list, to));
    for (int64_t i = 0; i < saved->count; i++) {
        SB_TRY(write_tensor(to, &list.tensors[i], &saved->tensors[i]));
    }
    return SB_OK;
}

sb_status image_save(const image *saved, const char *path)
{
    SCOPED_ARENA(scratch);
    export_draft out;
    codebook book;
    SB_TRY(codebook_gather_words(&scratch, saved->job, &saved->codebook, &book));
    SB_TRY(export_draft_open(&scratch, path, saved->job, &book, &out));
    SB_TRY(write_draft(saved, out.weights.file));
    return export_draft_publish(&out);
}
