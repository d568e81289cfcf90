/* Prints and loads the manifest of a checkpoint. */
#include "store/checkpoint/manifest.h"

#include "base/file.h"
#include "format/sealed_json.h"
#include "format/version.h"

enum { MAX_MANIFEST_BYTES = 1 << 30 };

sb_status as_damage(sb_status read)
{
    if (status_shows_damage(read)) {
        read->code = SB_ERROR_DAMAGED;
    }
    return read;
}

sb_status manifest_print(arena *memory, json_t *root, span *text)
{
    SB_TRY(json_own(memory, root));
    SB_TRY(sealed_json_print(memory, root, text));
    return text->length <= MAX_MANIFEST_BYTES
               ? SB_OK
               : REFUSE("the plan has too many shards for a manifest of 1 GiB; shard fewer tables "
                        "over all ranks");
}

sb_status manifest_load(arena *memory, const char *path, json_t **root)
{
    SCOPED_ARENA(scratch);
    span text;
    SB_TRY(as_damage(file_load(&scratch, path, "a manifest", MAX_MANIFEST_BYTES, &text)));
    return as_damage(status_at(sealed_json_parse(memory, text, root), "%s", path));
}

sb_status manifest_check_version(const char *path, const json_t *root, int current)
{
    return format_check_version(path, json_integer_value(json_object_get(root, VERSION_KEY)),
                                current);
}
