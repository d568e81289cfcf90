/* Converts a provenance to and from the object under a manifest's key "provenance". */
#include "store/checkpoint/provenance.h"

#include "job/tables.h"

json_t *provenance_to_json(const provenance *p)
{
    json_t *spared = json_array();
    json_t *warnings = json_array();
    for (int64_t i = 0; i < p->spared_steps.count; i++) {
        spared = json_push(spared, json_integer(p->spared_steps.items[i]));
    }
    warnings = json_push_messages(warnings, p->warnings.items, p->warnings.count);
    return json_pack("{s:o, s:s?, s:o, s:o}", "lineage", lineage_to_checkpoint_json(p->lineage),
                     "data_folder", p->data_folder, "spared_steps", spared, "warnings", warnings);
}

sb_status provenance_read(arena *memory, json_reader *r, const json_t *from, provenance *p)
{
    const json_t *spared = json_object_get(from, "spared_steps");
    const json_t *warnings = json_object_get(from, "warnings");
    if (!from) {
        return SB_OK;
    }
    SB_TRY(lineage_read(memory, r, json_object_get(from, "lineage"), &p->lineage));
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
