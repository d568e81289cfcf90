/* Replays a Delta table's log: its newest checkpoint, which is Parquet, and the commits after that,
 * which are lines of JSON. Each row of either is an *action*, such as to add or remove a file. */
#include "source/lake/delta.h"

#include <inttypes.h>

#include "base/folder.h"
#include "format/json.h"
#include "source/lake/advice.h"
#include "source/parquet.h"
#include "source/partition.h"

enum { VERSION_DIGITS = 20, MAX_COMMIT_BYTES = 1 << 30 };

#define COMMIT_ENDING ".json"
#define CHECKPOINT_ENDING ".checkpoint.parquet"

/* What is read of an action. A part that it lacks is empty. */
enum { ADDED, DELETED_ROWS, REMOVED, SCHEMA, SIDECAR, ACTION_PARTS };
static const char *const PART_NAMES[ACTION_PARTS] = {"add.path", "add.deletionVector.storageType",
                                                     "remove.path", "metaData.schemaString",
                                                     "sidecar.path"};

typedef struct logged_file {
    bool is_live;
    bool has_deleted_rows;
    int64_t added_in; /* a version */
} logged_file;

typedef struct replay {
    arena *memory;
    const char *log;
    int64_t version; /* the one that is being read */
    dictionary paths;
    logged_file *files; /* of each path */
    bool maps_columns;
} replay;

static sb_status find_file(replay *r, span escaped_path, logged_file **found)
{
    SCOPED_ARENA(scratch);
    char *room = NULL;
    int64_t number = 0;
    SB_TRY(RESERVE(&scratch, room, escaped_path.length));
    SB_TRY(dictionary_add(r->memory, &r->paths, percent_decode(escaped_path, room), &number));
    SB_TRY(RESERVE(r->memory, r->files, r->paths.count));
    *found = &r->files[number];
    return SB_OK;
}

/* To change which rows of a file are deleted, a version adds and removes it, in either order. */
static sb_status take_action(replay *r, const span *parts)
{
    logged_file *f = NULL;
    if (parts[ADDED].length > 0) {
        SB_TRY(find_file(r, parts[ADDED], &f));
        *f = (logged_file){true, parts[DELETED_ROWS].length > 0, r->version};
    } else if (parts[REMOVED].length > 0) {
        SB_TRY(find_file(r, parts[REMOVED], &f));
        f->is_live &= f->added_in == r->version;
    } else if (parts[SCHEMA].length > 0) {
        span key = span_of("\"delta.columnMapping.physicalName\"");
        r->maps_columns =
            memmem(parts[SCHEMA].data, (size_t)parts[SCHEMA].length, key.data, (size_t)key.length);
    }
    return parts[SIDECAR].length > 0
               ? REFUSE("this checkpoint has sidecar files, which are not read; " COPY_ADVICE)
               : SB_OK;
}

static span find_part(const json_t *value, const char *dotted_name)
{
    short_text keys;
    snprintf(keys.text, sizeof keys.text, "%s", dotted_name);
    for (char *rest = keys.text; rest;) {
        value = json_object_get(value, strsep(&rest, "."));
    }
    return span_of(json_is_string(value) ? json_string_value(value) : "");
}

static sb_status take_line(replay *r, span line)
{
    SCOPED_ARENA(scratch);
    json_t *action = NULL;
    span parts[ACTION_PARTS];
    SB_TRY(json_parse(&scratch, line, &action));
    for (int i = 0; i < ACTION_PARTS; i++) {
        parts[i] = find_part(action, PART_NAMES[i]);
    }
    return take_action(r, parts);
}

static sb_status path_of_version(arena *memory, const replay *r, const char *ending,
                                 const char **path)
{
    return arena_print(memory, path, "%s/%0*" PRId64 "%s", r->log, VERSION_DIGITS, r->version,
                       ending);
}

static sb_status read_commit(replay *r)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    path_kind kind = PATH_ABSENT;
    span text;
    SB_TRY(path_of_version(&scratch, r, COMMIT_ENDING, &path));
    SB_TRY(path_find(path, &kind));
    if (kind == PATH_ABSENT) {
        return REFUSE(
            "%s: is missing, and no later checkpoint is one Parquet file, so the files of "
            "the Delta table are unknown; " COPY_ADVICE,
            path);
    }
    SB_TRY(file_load(&scratch, path, "a commit", MAX_COMMIT_BYTES, &text));
    for (const char *at = text.data; *(at += strspn(at, " \t\r\n"));) {
        span line = {at, (int64_t)strcspn(at, "\n")};
        SB_TRY(status_at(take_line(r, line), "%s", path));
        at += line.length;
    }
    return SB_OK;
}

static sb_status take_rows(arena *memory, replay *r, const file *checkpoint)
{
    parquet *p = NULL;
    span *cells = NULL;
    int64_t positions[ACTION_PARTS];
    size_list present = {0};
    SB_TRY(RESERVE(memory, p, 1));
    SB_TRY(parquet_open(memory, checkpoint, (name_list){0}, p));
    SB_TRY(RESERVE(memory, cells, p->names.count));
    SB_TRY(RESERVE(memory, present.items, ACTION_PARTS));
    for (int i = 0; i < ACTION_PARTS; i++) {
        positions[i] = spans_find(p->names, span_of(PART_NAMES[i]));
        if (positions[i] >= 0) {
            present.items[present.count++] = positions[i];
        }
    }
    if (positions[ADDED] < 0) {
        return REFUSE("is no checkpoint of a Delta table; " COPY_ADVICE);
    }
    SB_TRY(parquet_select(p, present, (range){0, p->row_count}));
    for (int64_t row = 0; row < p->row_count; row++) {
        span parts[ACTION_PARTS];
        SB_TRY(parquet_read_row(p, cells));
        for (int i = 0; i < ACTION_PARTS; i++) {
            parts[i] = positions[i] < 0 ? span_of("") : cells[positions[i]];
        }
        SB_TRY(take_action(r, parts));
    }
    return SB_OK;
}

static sb_status read_checkpoint(replay *r)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    file *checkpoint = NULL;
    SB_TRY(path_of_version(&scratch, r, CHECKPOINT_ENDING, &path));
    SB_TRY(file_open(&scratch, path, FILE_READ, &checkpoint));
    return status_at(take_rows(&scratch, r, checkpoint), "%s", path);
}

/* The highest version among the names that have this ending, or -1. */
static int64_t newest_version(name_list names, const char *ending)
{
    int64_t newest = -1;
    for (int64_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        int64_t version = 0;
        if (strspn(name, "0123456789") == VERSION_DIGITS &&
            strcmp(name + VERSION_DIGITS, ending) == 0 &&
            span_to_int64((span){name, VERSION_DIGITS}, &version)) {
            newest = max64(newest, version);
        }
    }
    return newest;
}

static sb_status replay_log(replay *r)
{
    name_list names = {0};
    SB_TRY(folder_list(r->memory, r->log, &names.items, &names.count));
    int64_t last_commit = newest_version(names, COMMIT_ENDING);
    r->version = newest_version(names, CHECKPOINT_ENDING);
    SB_TRY(r->version >= 0 ? read_checkpoint(r) : SB_OK);
    while (r->version < last_commit) {
        r->version++;
        SB_TRY(read_commit(r));
    }
    return SB_OK;
}

static sb_status add_live_file(arena *memory, const char *table, span name, logged_file logged,
                               dictionary *live)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    path_kind kind = PATH_ABSENT;
    SB_TRY(arena_print(&scratch, &path, "%s/%.*s", table, (int)name.length, name.data));
    if (logged.has_deleted_rows) {
        return REFUSE("%s: the Delta table has deleted rows of this file by a deletion vector, "
                      "which is not read; run REORG TABLE with APPLY (PURGE), or " COPY_ADVICE,
                      path);
    }
    SB_TRY(path_find(path, &kind));
    return kind ? dictionary_add(memory, live, span_of(path), &(int64_t){0})
                : REFUSE("%s: the Delta table's log lists %.*s, which is not in this folder; copy "
                         "all of the table, or " COPY_ADVICE,
                         table, (int)name.length, name.data);
}

sb_status delta_list_files(arena *memory, const char *table, dictionary *live, bool *has_files)
{
    SCOPED_ARENA(scratch);
    replay r = {.memory = &scratch};
    SB_TRY(path_join(&scratch, table, DELTA_LOG_FOLDER, &r.log));
    SB_TRY(replay_log(&r));
    *has_files = r.paths.count > 0 || r.version > 0;
    if (r.maps_columns) {
        return REFUSE("%s: the Delta table maps its columns to other names in its files, which is "
                      "not followed; " COPY_ADVICE,
                      table);
    }
    for (int64_t i = 0; i < r.paths.count; i++) {
        if (r.files[i].is_live) {
            SB_TRY(add_live_file(memory, table, dictionary_word(&r.paths, i), r.files[i], live));
        }
    }
    return SB_OK;
}
