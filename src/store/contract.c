/* Writes and checks the metadata and the checksums of exports. */
#include "store/contract.h"

#include "core/random.h"
#include "data/ids.h"
#include "data/recipe.h"
#include "job/emit.h"
#include "job/keys.h"
#include "job/labels.h"
#include "store/vocabularies.h"

#define HASH_NAME "XXH3_64bits"
#define TWENTY "0123456789abcdefghij"
#define SIXTY TWENTY TWENTY TWENTY

/* Each rule for keys, and each range of lengths that XXH3 treats in its own way. */
static const char *const TEST_VALUES[] = {"a",
                                          "7",
                                          "007",
                                          "-12",
                                          "260.0",
                                          "18446744073709551615",
                                          "18446744073709551616",
                                          "caf\xc3\xa9",
                                          "user-1234567",
                                          SIXTY SIXTY SIXTY,
                                          SIXTY SIXTY SIXTY SIXTY SIXTY};

static json_t *test_vector_of(const char *value)
{
    return json_pack("{s:s, s:o, s:o}", "value", value, "hash",
                     json_of_hash(hash_span(span_of(value))), "key",
                     json_of_hash(key_of_value(span_of(value))));
}

static json_t *describe_hash(void)
{
    json_t *vectors = json_array();
    for (int i = 0; i < COUNT_OF(TEST_VALUES); i++) {
        vectors = json_push(vectors, test_vector_of(TEST_VALUES[i]));
    }
    return json_pack("{s:s, s:s, s:i, s:o}", "name", HASH_NAME, "version", "0.8", "seed", 0,
                     "test_vectors", vectors);
}

sb_status contract_check_hash(const json_t *metadata)
{
    SCOPED_ARENA(scratch);
    const char *text = json_string_value(json_object_get(metadata, HASH_METADATA));
    json_t *stated = NULL;
    SB_TRY(text ? json_parse(&scratch, span_of(text), &stated) : SB_OK);
    const char *name = json_string_value(json_object_get(stated, "name"));
    const json_t *vectors = json_object_get(stated, "test_vectors");
    bool agrees = name && strcmp(name, HASH_NAME) == 0;
    for (size_t i = 0; agrees && i < json_array_size(vectors); i++) {
        const json_t *vector = json_array_get(vectors, i);
        const char *value = json_string_value(json_object_get(vector, "value"));
        json_t *own = value ? test_vector_of(value) : NULL;
        agrees = json_equal(own, vector);
        json_decref(own);
    }
    return agrees ? SB_OK
                  : REFUSE("its ids were hashed in another way than this library's " HASH_NAME);
}

sb_status metadata_set(json_t *metadata, const char *key, json_t *value)
{
    SCOPED_ARENA(scratch);
    return json_own(&scratch, json_put(json_incref(metadata), key, value));
}

sb_status metadata_set_json(json_t *metadata, const char *key, json_t *document)
{
    SCOPED_ARENA(scratch);
    span text;
    SB_TRY(json_own(&scratch, document));
    SB_TRY(json_print(&scratch, document, JSON_COMPACT, &text));
    return metadata_set(metadata, key, json_stringn(text.data, (size_t)text.length - 1));
}

sb_status metadata_step(const json_t *metadata, const char *key, int64_t *step)
{
    const char *text = json_string_value(json_object_get(metadata, key));
    return text && span_to_int64(span_of(text), step)
               ? SB_OK
               : REFUSE("metadata \"%s\" must be a step", key);
}

bool metadata_has_checksum(const json_t *metadata, const char *key, uint64_t checksum)
{
    uint64_t stated = 0;
    return json_to_hash(json_object_get(metadata, key), &stated) && stated == checksum;
}

/* A reader need not know what a format implies. */
sb_status contract_describe(arena *memory, const sb_job *job, const codebook *book, int64_t step,
                            json_t **metadata)
{
    sb_job spelt_out = *job;
    label_config first = data_label(&job->data, 0);
    spelt_out.data.dense = data_dense_columns(&job->data);
    spelt_out.data.labels = job->data.labels.count ? job->data.labels : (label_list){&first, 1};
    span text;
    uint64_t of_vocabularies = 0;
    SB_TRY(job_emit(memory, job_to_json(&spelt_out), &text));
    SB_TRY(vocabularies_checksum(job, book, &of_vocabularies));
    *metadata = json_pack("{s:o, s:s%, s:o, s:o}", STEP_METADATA, json_sprintf("%" PRId64, step),
                          JOB_METADATA, text.data, (size_t)text.length, VOCABULARIES_METADATA,
                          json_of_hash(of_vocabularies), CHECKSUM_METADATA, json_of_hash(0));
    SB_TRY(json_own(memory, *metadata));
    return metadata_set_json(*metadata, HASH_METADATA, describe_hash());
}

uint64_t checksum_of_rows(const tensor *t, int64_t first_row, int64_t count, const void *data)
{
    uint64_t key = hash_span(span_of(t->name)) + hash_span(span_of(TENSOR_TYPE_NAMES[t->type]));
    int64_t bytes = tensor_bytes(t, 1);
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += random_bits(key + hash_span((span){(const char *)data + i * bytes, bytes}),
                           (uint64_t)(first_row + i));
    }
    return sum;
}

uint64_t checksum_of_metadata(json_t *metadata)
{
    uint64_t sum = 0;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (metadata, key, value) {
        if (strcmp(key, CHECKSUM_METADATA) != 0 && strcmp(key, "format_version") != 0) {
            sum += random_bits(
                hash_span(span_of(key)) + hash_span(span_of(json_string_value(value))), 0);
        }
    }
    return sum;
}

static sb_status add_tensor(arena *memory, const char *bytes, const char *name, checked_file *f)
{
    SB_TRY(RESERVE(memory, f->tensors, f->count + 1));
    checked_tensor *t = &f->tensors[f->count++];
    SB_TRY(tensor_find_any(&f->opened, name, &t->shape));
    if (t->shape.offset % tensor_type_bytes(t->shape.type) != 0 || t->shape.columns == 0 ||
        !name[0]) {
        return REFUSE("%s: is damaged: tensor \"%s\" is not aligned, or has no name or columns",
                      f->opened.file->path, name);
    }
    t->data = bytes + t->shape.offset;
    t->checksum = checksum_of_rows(&t->shape, 0, t->shape.rows, t->data);
    return dictionary_add_unique(memory, &f->names, name, "tensor");
}

sb_status checked_file_open(arena *memory, const char *path, checked_file *f)
{
    const char *bytes = NULL;
    *f = (checked_file){0};
    SB_TRY(tensor_file_open(memory, path, &f->opened));
    f->metadata = tensor_file_all_metadata(&f->opened);
    if (!json_object_get(f->metadata, CHECKSUM_METADATA)) {
        return REFUSE("%s: has no checksum, so it is not a model that shardbag export wrote", path);
    }
    SB_TRY(file_map(memory, f->opened.file, &bytes));
    uint64_t sum = checksum_of_metadata(f->metadata);
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (f->opened.header, name, entry) {
        if (strcmp(name, TENSOR_METADATA) != 0) {
            SB_TRY(add_tensor(memory, bytes, name, f));
            sum += f->tensors[f->count - 1].checksum;
        }
    }
    return metadata_has_checksum(f->metadata, CHECKSUM_METADATA, sum)
               ? SB_OK
               : REFUSE("%s: is damaged: it does not match its checksum; copy or export it again",
                        path);
}
