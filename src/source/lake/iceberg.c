/* The lists of an Iceberg table's files are Avro, and are not read. Its metadata is JSON, and has
 * their number: if the data folder holds just that many, it holds no others. */
#include "source/lake/iceberg.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/folder.h"
#include "format/json.h"
#include "source/lake/advice.h"
#include "source/walk.h"

enum { MAX_METADATA_BYTES = 1 << 30 };

/* The names start with a version, as in v12 or 00012. `*path` stays NULL if there is none. */
static sb_status find_newest_metadata(arena *memory, const char *table, const char **path)
{
    const char *folder = NULL;
    const char *newest = NULL;
    name_list names = {0};
    SB_TRY(path_join(memory, table, "metadata", &folder));
    SB_TRY(folder_list(memory, folder, &names.items, &names.count));
    for (int64_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (fnmatch("[v0-9]*.metadata.json*", name, 0) == 0 &&
            (!newest || strverscmp(name, newest) > 0)) {
            newest = name;
        }
    }
    return newest ? path_join(memory, folder, newest, path) : SB_OK;
}

/* NULL if there is none. */
static const json_t *current_summary(const json_t *metadata)
{
    const json_t *current = json_object_get(metadata, "current-snapshot-id");
    const json_t *snapshots = json_object_get(metadata, "snapshots");
    for (size_t i = 0; i < json_array_size(snapshots); i++) {
        const json_t *snapshot = json_array_get(snapshots, i);
        if (json_equal(json_object_get(snapshot, "snapshot-id"), current)) {
            return json_object_get(snapshot, "summary");
        }
    }
    return NULL;
}

static bool states_count(const json_t *summary, const char *key, int64_t count)
{
    const char *text = json_string_value(json_object_get(summary, key));
    int64_t stated = 0;
    return text && span_to_int64(span_of(text), &stated) && stated == count;
}

sb_status iceberg_check(const char *table)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    const char *folder = NULL;
    name_list files = {0};
    span text;
    json_t *metadata = NULL;
    SB_TRY(find_newest_metadata(&scratch, table, &path));
    if (!path) {
        return SB_OK;
    }
    SB_TRY(file_load(&scratch, path, "a table's metadata", MAX_METADATA_BYTES, &text));
    SB_TRY(status_ignore_damage(json_parse(&scratch, text, &metadata))); /* it may be compressed */
    SB_TRY(path_join(&scratch, table, ICEBERG_DATA_FOLDER, &folder));
    SB_TRY(walk_folder(&(file_walk){&scratch, .files = &files}, folder));
    const json_t *summary = current_summary(metadata);
    if (states_count(summary, "total-data-files", files.count) &&
        states_count(summary, "total-delete-files", 0)) {
        return SB_OK;
    }
    return REFUSE("%s: this Iceberg table may have replaced or deleted rows, since %s does not "
                  "count just the %" PRId64 " data file%s here; " COPY_ADVICE,
                  folder, path_last_name(path), files.count, plural(files.count));
}
