/* Converts a lineage to and from JSON. To bound its size, only the latest files keep their
 * passages, and only those with the lowest hashes. */
#include "store/lineage_json.h"

/* How much of a lineage is written. */
typedef struct detail {
    int64_t files; /* how many are listed */
    int64_t files_with_passages;
    int64_t passages; /* of each of those */
    bool has_fingerprints;
} detail;

static json_t *lineage_to_json(const lineage *l, detail most)
{
    json_t *files = json_array();
    for (int64_t age = min64(l->file_count, most.files) - 1; age >= 0; age--) {
        const trained_file *f = &l->files[l->file_count - 1 - age];
        int64_t passages =
            age < most.files_with_passages ? min64(f->passage_count, most.passages) : 0;
        json_t *item =
            json_pack("{s:o, s:o, s:o, s:f, s:f}", "fingerprint",
                      json_of_hash(most.has_fingerprints ? f->fingerprint : 0), "contents",
                      json_of_hash(f->contents), "passages", json_of_hashes(f->passages, passages),
                      "eval", f->held.eval, "test", f->held.test);
        files = json_push(files,
                          f->heeds_horizon ? json_put(item, "heeds_horizon", json_true()) : item);
    }
    json_t *all = json_pack("{s:b, s:o, s:o, s:o}", "by_position", l->is_by_position, "group_salt",
                            json_of_hash(l->salts.of_group), "salts",
                            json_of_hashes(l->salts.items, l->salts.count), "files", files);
    if (l->fitted.eval > 0) {
        all = json_put(all, "fitted",
                       json_pack("{s:f, s:f}", "eval", l->fitted.eval, "test", l->fitted.test));
    }
    const split_horizon *h = &l->horizon;
    return h->column ? json_put(all, "horizon",
                                json_pack("{s:s, s:f}", "column", h->column, "value", h->value))
                     : all;
}

json_t *lineage_to_checkpoint_json(const lineage *l)
{
    return lineage_to_json(l, (detail){.files = INT64_MAX,
                                       .files_with_passages = 1024,
                                       .passages = 64,
                                       .has_fingerprints = true});
}

json_t *lineage_to_export_json(const lineage *l)
{
    return lineage_to_json(l, (detail){.files = 256, .files_with_passages = 64, .passages = 16});
}

static double read_fraction(json_reader *r, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    double fraction = json_number_value(value);
    return reader_require(r, json_is_number(value) && fraction >= 0 && fraction <= 1, key)
               ? fraction
               : 0;
}

static sb_status read_hashes(arena *memory, json_reader *r, const json_t *object, const char *key,
                             uint64_t **hashes, int64_t *count)
{
    const json_t *list = json_object_get(object, key);
    *count = (int64_t)json_array_size(list);
    SB_TRY(*count > 0 ? RESERVE(memory, *hashes, *count) : SB_OK);
    reader_require(r, json_to_hashes(list, *hashes, *count), key);
    return SB_OK;
}

static sb_status read_file(arena *memory, json_reader *r, const json_t *from, trained_file *f)
{
    uint64_t *passages = NULL;
    SB_TRY(read_hashes(memory, r, from, "passages", &passages, &f->passage_count));
    f->passages = passages;
    f->fingerprint = reader_hash(r, from, "fingerprint");
    f->contents = reader_hash(r, from, "contents");
    f->held.eval = read_fraction(r, from, "eval");
    f->held.test = read_fraction(r, from, "test");
    f->heeds_horizon = json_is_true(json_object_get(from, "heeds_horizon"));
    return SB_OK;
}

static sb_status read_horizon(arena *memory, json_reader *r, const json_t *from, split_horizon *h)
{
    const char *column = json_string_value(json_object_get(from, "column"));
    const json_t *value = json_object_get(from, "value");
    h->value = json_number_value(value);
    return from && reader_require(r, column && json_is_number(value), "horizon")
               ? arena_print(memory, &h->column, "%s", column)
               : SB_OK;
}

sb_status lineage_read(arena *memory, json_reader *r, const json_t *from, const lineage **read)
{
    const json_t *files = json_object_get(from, "files");
    lineage *l = NULL;
    SB_TRY(RESERVE(memory, l, 1));
    *read = l;
    l->is_by_position = json_is_true(json_object_get(from, "by_position"));
    l->salts.of_group = reader_hash(r, from, "group_salt");
    SB_TRY(read_hashes(memory, r, from, "salts", &l->salts.items, &l->salts.count));
    const json_t *fitted = json_object_get(from, "fitted");
    if (fitted) {
        l->fitted.eval = read_fraction(r, fitted, "eval");
        l->fitted.test = read_fraction(r, fitted, "test");
    }
    SB_TRY(read_horizon(memory, r, json_object_get(from, "horizon"), &l->horizon));
    l->file_count = (int64_t)json_array_size(files);
    SB_TRY(RESERVE(memory, l->files, l->file_count));
    for (int64_t i = 0; i < l->file_count; i++) {
        SB_TRY(read_file(memory, r, json_array_get(files, (size_t)i), &l->files[i]));
    }
    return SB_OK;
}

sb_status lineage_parse(arena *memory, const char *text, const lineage **read)
{
    json_t *stored = NULL;
    json_reader reader = {0};
    if (!text) {
        return SB_OK;
    }
    SB_TRY(json_parse(memory, span_of(text), &stored));
    SB_TRY(lineage_read(memory, &reader, stored, read));
    return reader_check(&reader);
}
