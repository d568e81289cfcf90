/* The object under a manifest's key "provenance". */
#include "store/provenance.h"

#include "job/tables.h"

static json_t *lineage_to_json(const lineage *l)
{
    json_t *files = json_array();
    for (const trained_file *f = l->files; f < l->files + l->file_count; f++) {
        files = json_push(files, json_pack("{s:o, s:f, s:f}", "mark", json_of_hash(f->mark), "eval",
                                           f->held.eval, "test", f->held.test));
    }
    return json_pack("{s:b, s:o, s:o, s:o}", "by_position", l->is_by_position, "group_salt",
                     json_of_hash(l->group_salt), "salts", json_of_hashes(l->salts, l->salt_count),
                     "files", files);
}

json_t *provenance_to_json(const provenance *p)
{
    json_t *spared = json_array();
    json_t *warnings = json_array();
    for (int64_t i = 0; i < p->spared_steps.count; i++) {
        spared = json_push(spared, json_integer(p->spared_steps.items[i]));
    }
    for (int64_t i = 0; i < p->warnings.count; i++) {
        warnings = json_push(warnings, json_of_message(p->warnings.items[i]));
    }
    return json_pack("{s:o, s:s?, s:o, s:o}", "lineage", lineage_to_json(p->lineage), "data_folder",
                     p->data_folder, "spared_steps", spared, "warnings", warnings);
}

static double read_share(json_reader *r, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    double share = json_number_value(value);
    return reader_require(r, json_is_number(value) && share >= 0 && share <= 1, key) ? share : 0;
}

static sb_status read_lineage(arena *memory, json_reader *r, const json_t *from, lineage *l)
{
    const json_t *salts = json_object_get(from, "salts");
    const json_t *files = json_object_get(from, "files");
    l->is_by_position = json_is_true(json_object_get(from, "by_position"));
    l->group_salt = reader_hash(r, from, "group_salt");
    l->salt_count = (int64_t)json_array_size(salts);
    l->file_count = (int64_t)json_array_size(files);
    SB_TRY(RESERVE(memory, l->salts, l->salt_count));
    SB_TRY(RESERVE(memory, l->files, l->file_count));
    reader_require(r, json_to_hashes(salts, l->salts, l->salt_count), "salts");
    for (int64_t i = 0; i < l->file_count; i++) {
        const json_t *entry = json_array_get(files, (size_t)i);
        l->files[i].mark = reader_hash(r, entry, "mark");
        l->files[i].held.eval = read_share(r, entry, "eval");
        l->files[i].held.test = read_share(r, entry, "test");
    }
    return SB_OK;
}

sb_status provenance_read(arena *memory, json_reader *r, const json_t *from, provenance *p)
{
    const json_t *spared = json_object_get(from, "spared_steps");
    const json_t *warnings = json_object_get(from, "warnings");
    lineage *l = NULL;
    if (!from) {
        return SB_OK;
    }
    SB_TRY(RESERVE(memory, l, 1));
    SB_TRY(read_lineage(memory, r, json_object_get(from, "lineage"), l));
    p->lineage = l;
    p->data_folder = json_string_value(json_object_get(from, "data_folder"));
    p->spared_steps.count = (int64_t)json_array_size(spared);
    SB_TRY(RESERVE(memory, p->spared_steps.items, p->spared_steps.count));
    for (int64_t i = 0; i < p->spared_steps.count; i++) {
        p->spared_steps.items[i] =
            reader_integer(r, json_array_get(spared, (size_t)i), "spared_steps", 1, MAX_STEPS);
    }
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *text = json_string_value(json_array_get(warnings, i));
        SB_TRY(reader_require(r, text, "warnings") ? names_add(memory, &p->warnings, text) : SB_OK);
    }
    return SB_OK;
}
