/* Names, reads, commits and removes cache entries. A folder's name is FILE-PATH-VERSION-SCHEMA,
 * with sixteen hexadecimal digits for each of the last three. A draft's has its job's random tag in
 * place of SCHEMA, and ends in ".unfinished". */
#include "data/cache/entry.h"

#include <assert.h>

#include "base/audience.h"
#include "base/draft.h"
#include "base/folder.h"
#include "base/random.h"
#include "format/version.h"
#include "source/partition.h"

#define MANIFEST_FILE "manifest.json"
#define UNFINISHED ".unfinished"

enum { SAMPLED_BYTES = 4096, MAX_NAME_BYTES = 64, HASH_DIGITS = 16, MAX_MANIFEST_BYTES = 1 << 28 };

/* The version includes the ctime, which cannot be set back as cp -p and tar set the mtime. A
 * frame starts with a digest of all its bytes, so its times would only tell equal frames apart. */
sb_status file_facts_of(const char *path, file_facts *facts)
{
    SCOPED_ARENA(scratch);
    file *f = NULL;
    char bytes[SAMPLED_BYTES];
    bool is_frame = path_is_frame(path);
    const char *resolved = path;
    partition folders;
    SB_TRY(file_open(&scratch, path, FILE_READ, &f));
    SB_TRY(is_frame ? SB_OK : path_resolve(&scratch, path, &resolved));
    span sampled = {bytes, min64(f->bytes, SAMPLED_BYTES)};
    SB_TRY(file_read(f, 0, bytes, sampled.length));
    *facts = (file_facts){.bytes = f->bytes,
                          .written_ns = f->written_ns,
                          .start = hash_span(sampled),
                          .path = hash_span(span_of(resolved))};
    SB_TRY(partition_of_path(&scratch, path, &folders));
    facts->path ^= partition_hash(&folders);
    SB_TRY(file_read(f, f->bytes - sampled.length, bytes, sampled.length));
    facts->fingerprint =
        random_bits(random_bits(facts->start, (uint64_t)f->bytes), hash_span(sampled));
    facts->version =
        is_frame
            ? facts->fingerprint
            : random_bits(random_bits(random_bits(facts->start, (uint64_t)f->bytes), f->written_ns),
                          f->changed_ns);
    return source_kind_of(f, &facts->kind);
}

static sb_status name_folder(arena *memory, const char *cache, const cache_entry *e, uint64_t last,
                             const char *ending, const char **path)
{
    return arena_print(memory, path, "%s/%.*s-%016" PRIx64 "-%016" PRIx64 "-%016" PRIx64 "%s",
                       cache, MAX_NAME_BYTES,
                       e->facts.kind == SOURCE_FRAME ? "frame" : path_last_name(e->path),
                       e->facts.path, e->facts.version, last, ending);
}

sb_status entry_name(arena *memory, const char *cache, uint64_t record_schema_hash,
                     uint64_t job_tag, cache_entry *e)
{
    SB_TRY(name_folder(memory, cache, e, record_schema_hash, "", &e->folder));
    return name_folder(memory, cache, e, job_tag, UNFINISHED, &e->draft);
}

static int64_t count_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* The manifest's last key is a hash of the others. */
static sb_status checksum_of(const json_t *contents, uint64_t *checksum)
{
    SCOPED_ARENA(scratch);
    span text;
    SB_TRY(json_print(&scratch, contents, JSON_COMPACT, &text));
    *checksum = hash_span(text);
    return SB_OK;
}

static sb_status check_manifest(json_t *manifest, bool *is_whole)
{
    uint64_t stated = 0;
    json_to_hash(json_object_get(manifest, "checksum"), &stated);
    uint64_t checksum = 0;
    json_object_del(manifest, "checksum");
    SB_TRY(checksum_of(manifest, &checksum));
    *is_whole = checksum == stated && count_at(manifest, "format_version") == CACHE_VERSION;
    return SB_OK;
}

static sb_status load_manifest(arena *memory, const cache_entry *e, json_t **manifest)
{
    const char *path = NULL;
    span text;
    SB_TRY(path_join(memory, e->folder, MANIFEST_FILE, &path));
    SB_TRY(file_load(memory, path, "a cache's manifest", MAX_MANIFEST_BYTES, &text));
    return json_parse(memory, text, manifest);
}

sb_status entry_read(arena *memory, cache_entry *e, bool *is_whole)
{
    SCOPED_ARENA(scratch);
    json_t *manifest = NULL;
    *is_whole = false;
    sb_status unread = load_manifest(&scratch, e, &manifest);
    if (unread) {
        return status_ignore_damage(unread);
    }
    SB_TRY(check_manifest(manifest, is_whole));
    *is_whole =
        *is_whole && parse_stats_from_json(json_object_get(manifest, "tally"), &e->parse_stats);
    const json_t *parts = json_object_get(manifest, "parts");
    e->part_count = (int64_t)json_array_size(parts);
    SB_TRY(RESERVE(memory, e->parts, e->part_count));
    for (int64_t i = 0; i < e->part_count; i++) {
        const json_t *sizes = json_array_get(parts, (size_t)i);
        e->parts[i] = (cache_part){.folder = e->folder,
                                   .number = i,
                                   .rows = count_at(sizes, "rows"),
                                   .words = count_at(sizes, "words"),
                                   .spelling_bytes = count_at(sizes, "spelling_bytes")};
    }
    return SB_OK;
}

sb_status entry_verify(arena *memory, cache_entry *e, bool *is_whole)
{
    SB_TRY(entry_read(memory, e, is_whole));
    for (int64_t i = 0; *is_whole && i < e->part_count; i++) {
        SB_TRY(part_check_sizes(&e->parts[i], is_whole));
    }
    return SB_OK;
}

/* The FILE-PATH start of a folder's name, or nothing for a name that is too short. */
static span file_part_of(const char *name)
{
    span whole = span_of(name);
    span ending = span_of(UNFINISHED);
    bool is_draft = whole.length > ending.length &&
                    strcmp(name + whole.length - ending.length, UNFINISHED) == 0;
    int64_t after = HASH_DIGITS + 1 + HASH_DIGITS + (is_draft ? ending.length : 0);
    return (span){name, max64(whole.length - after, 0)};
}

/* `name` is a folder of the same data file as `own`, which is about to be made. The same version
 * under another schema stays, since jobs may share a cache. */
static bool is_outdated(const char *name, const char *own, bool has_readers)
{
    size_t length = strlen(own);
    bool is_draft = strlen(name) > length;
    bool is_other_version = strncmp(name, own, length - HASH_DIGITS) != 0;
    return is_draft || (is_other_version && !has_readers);
}

sb_status entries_remove_outdated(const char *cache, cache_entry *const *entries, int64_t count,
                                  bool has_readers)
{
    SCOPED_ARENA(scratch);
    dictionary files = {0};
    const char **own_names = NULL;
    SB_TRY(RESERVE(&scratch, own_names, count));
    for (int64_t i = 0; i < count; i++) {
        int64_t number = 0;
        const char *own = path_last_name(entries[i]->folder);
        SB_TRY(dictionary_add(&scratch, &files, file_part_of(own), &number));
        own_names[number] = own;
    }
    const char **names = NULL;
    int64_t name_count = 0;
    SB_TRY(folder_list(&scratch, cache, &names, &name_count));
    for (int64_t i = 0; i < name_count; i++) {
        int64_t number = dictionary_find(&files, file_part_of(names[i]));
        if (number >= 0 && is_outdated(names[i], own_names[number], has_readers)) {
            SB_TRY(path_join(&scratch, cache, names[i], &names[i]));
            SB_TRY(folder_remove(names[i]));
        }
    }
    return SB_OK;
}

static sb_status write_manifest(const cache_entry *e)
{
    SCOPED_ARENA(scratch);
    json_t *parts = json_array();
    for (const cache_part *p = e->parts; p < e->parts + e->part_count; p++) {
        parts = json_push(parts, json_pack("{s:I, s:I, s:I}", "rows", (json_int_t)p->rows, "words",
                                           (json_int_t)p->words, "spelling_bytes",
                                           (json_int_t)p->spelling_bytes));
    }
    json_t *manifest = json_pack("{s:i, s:o, s:o}", "format_version", CACHE_VERSION, "tally",
                                 parse_stats_to_json(&e->parse_stats), "parts", parts);
    uint64_t checksum = 0;
    span text;
    const char *path = NULL;
    SB_TRY(json_own(&scratch, manifest));
    SB_TRY(checksum_of(manifest, &checksum));
    SB_TRY(json_own(&scratch, json_put(json_incref(manifest), "checksum", json_of_hash(checksum))));
    SB_TRY(json_print(&scratch, manifest, JSON_INDENT(2), &text));
    SB_TRY(path_join(&scratch, e->draft, MANIFEST_FILE, &path));
    return file_replace(path, &text, 1);
}

sb_status entry_create_draft(const cache_entry *e)
{
    SB_TRY(folder_create(e->draft));
    return audience_restrict(e->draft, &e->path, 1);
}

sb_status entry_check_unchanged(const cache_entry *e)
{
    file_facts now;
    SB_TRY(file_facts_of(e->path, &now));
    return now.version == e->facts.version ? SB_OK
                                           : status_at(source_refuse_change(), "%s", e->path);
}

/* The folder is restricted already. Restricting its files too protects copies of them. */
static sb_status restrict_files(const cache_entry *e)
{
    SCOPED_ARENA(scratch);
    const char **names = NULL;
    int64_t count = 0;
    SB_TRY(folder_list(&scratch, e->draft, &names, &count));
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(path_join(&scratch, e->draft, names[i], &names[i]));
        SB_TRY(audience_restrict(names[i], &e->path, 1));
    }
    return SB_OK;
}

/* A folder in the way is damaged or, on a file system with no locks, may be another job's intact
 * entry. */
static sb_status rename_draft(const cache_entry *e)
{
    SCOPED_ARENA(scratch);
    cache_entry other = {.folder = e->folder};
    bool is_whole = false;
    if (!status_failed(path_rename(e->draft, e->folder))) {
        return SB_OK;
    }
    SB_TRY(entry_verify(&scratch, &other, &is_whole));
    SB_TRY(folder_remove(is_whole ? e->draft : e->folder));
    return is_whole ? SB_OK : path_rename(e->draft, e->folder);
}

sb_status entry_commit(const cache_entry *e)
{
    int64_t rows = 0;
    for (int64_t i = 0; i < e->part_count; i++) {
        rows += e->parts[i].rows;
    }
    assert(rows == e->parse_stats.rows);
    SB_TRY(entry_check_unchanged(e));
    SB_TRY(write_manifest(e));
    SB_TRY(restrict_files(e));
    SB_TRY(folder_sync(e->draft));
    return rename_draft(e);
}
