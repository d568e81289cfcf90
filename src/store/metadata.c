/* Builds and reads the metadata of stored models. An export names its hash of ids, with test
 * vectors, so that a reader in any language can check its own. */
#include "store/metadata.h"

#include "data/encode/ids.h"
#include "data/encode/record_schema.h"
#include "job/emit.h"
#include "job/fields.h"
#include "job/labels.h"
#include "store/vocabularies.h"

#define HASH_NAME "XXH3_64bits"
#define TWENTY "0123456789abcdefghij"
#define SIXTY TWENTY TWENTY TWENTY

/* These cover each rule that turns a value into a key, and each range of lengths that XXH3 treats
 * in its own way. */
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

sb_status metadata_check_hash(const json_t *metadata)
{
    SCOPED_ARENA(scratch);
    const char *text = json_string_value(json_object_get(metadata, HASH_METADATA));
    json_t *stated = NULL;
    if (text) {
        SB_TRY(json_parse(&scratch, span_of(text), &stated));
    }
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
    return metadata_set(metadata, key, json_as_string(document, JSON_COMPACT));
}

sb_status metadata_set_step(json_t *metadata, const char *key, int64_t step)
{
    return metadata_set(metadata, key, json_sprintf("%" PRId64, step));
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

static bool needs_fourth(const sb_job *job)
{
    const data_config *data = &job->data;
    bool needs = data->histories.count > 0;
    for (int64_t i = 0; i < job->model.blocks.count; i++) {
        block_type type = job->model.blocks.items[i].type;
        needs |= type == BLOCK_ATTENTION || type == BLOCK_EXPERTS;
    }
    for (int64_t i = 0; i < data->labels.count; i++) {
        const label_config *label = &data->labels.items[i];
        needs |= loss_is_of_amount(label->loss) || label->given || label->empty;
    }
    return needs;
}

/* A model is written in the earliest version that has all that scoring it needs. */
static int version_needed(const sb_job *job, const codebook *book)
{
    const data_config *data = &job->data;
    if (needs_fourth(job)) {
        return 4;
    }
    bool needs_third = dense_scaling_has_limits(&book->dense) || book->dense.columns.edge_count > 0;
    for (int64_t i = 0; i < data->dense.count; i++) {
        needs_third |= !dense_is_plain(&data->dense.items[i]);
    }
    for (const table_config *t = job->tables.items; t < job->tables.items + job->tables.count;
         t++) {
        needs_third |= !table_reads_ids(t) || t->weight_separator || t->missing.count > 0;
    }
    return needs_third ? 3 : data->zero_fraction == FRACTION_KEPT && data->lists.count == 0 ? 1 : 2;
}

/* The stored job spells out its labels and dense columns, so that a reader need not know the
 * defaults of its data format. */
sb_status metadata_of_export(arena *memory, const sb_job *job, const codebook *book, int64_t step,
                             json_t **metadata)
{
    sb_job spelt_out = *job;
    int version = version_needed(job, book);
    label_config first = data_label(&job->data, 0);
    spelt_out.data.dense = data_dense_stated(&job->data);
    spelt_out.data.labels = job->data.labels.count ? job->data.labels : (label_list){&first, 1};
    if (version == 1) {
        spelt_out.data.zero_fraction = FRACTION_UNSTATED;
        spelt_out.data.lists = (name_list){0};
    }
    span text;
    uint64_t of_vocabularies = 0;
    SB_TRY(job_emit(memory, job_to_json(&spelt_out), &text));
    SB_TRY(vocabularies_checksum(job, book, &of_vocabularies));
    *metadata = json_pack("{s:o, s:s%, s:o, s:o}", STEP_METADATA, json_sprintf("%" PRId64, step),
                          JOB_METADATA, text.data, (size_t)text.length, VOCABULARIES_METADATA,
                          json_of_hash(of_vocabularies), CHECKSUM_METADATA, json_of_hash(0));
    SB_TRY(json_own(memory, *metadata));
    SB_TRY(metadata_set_json(*metadata, HASH_METADATA, describe_hash()));
    return metadata_set(*metadata, VERSION_KEY, json_sprintf("%d", version));
}
