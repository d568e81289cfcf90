/* Rank 0 names the entries and says which are missing. One job at a time adds to a cache, and a
 * cache that is complete is only read. */
#include "data/cache/cache.h"

#include "base/lock.h"
#include "base/random.h"
#include "data/cache/lock.h"

/* Jobs share a lock on this for as long as they use the cache. */
#define READERS_FILE "readers"

static const double READERS_PATIENCE_S = 0.01;

typedef struct cache_query {
    arena *memory;
    const cache_request *request;
    const record_schema *record_schema;
    cache_entry *entries;
    int64_t count;
    file_facts *facts; /* these two by entry, as arrays that rank 0 can send */
    bool *is_missing;
    cache_entry **missing;
    int64_t missing_count;
} cache_query;

static sb_status look_at_files(cache_query *l, arena *scratch, name_list files)
{
    SB_TRY(RESERVE(l->memory, l->entries, l->count));
    SB_TRY(RESERVE(scratch, l->facts, l->count));
    SB_TRY(RESERVE(scratch, l->is_missing, l->count));
    SB_TRY(RESERVE(scratch, l->missing, l->count));
    for (int64_t i = 0; i < l->count; i++) {
        l->entries[i].path = files.items[i];
        SB_TRY(file_facts_of(files.items[i], &l->facts[i]));
    }
    return SB_OK;
}

/* Nodes may have their own copies of the files, with other paths and times. */
static json_t *describe_files(const cache_query *l)
{
    json_t *files = json_array();
    for (const file_facts *f = l->facts; f < l->facts + l->count; f++) {
        files = json_push(files, json_pack("{s:I, s:o}", "bytes", (json_int_t)f->bytes,
                                           "hash of its start", json_of_hash(f->start)));
    }
    return json_pack("{s:o, s:o}", "files", files, "settings",
                     record_schema_to_json(l->record_schema));
}

static sb_status name_entries(const cache_query *l, uint64_t job_tag)
{
    SCOPED_ARENA(scratch);
    json_t *settings = record_schema_to_json(l->record_schema);
    span text;
    SB_TRY(json_own(&scratch, settings));
    SB_TRY(json_print(&scratch, settings, JSON_COMPACT, &text));
    for (int64_t i = 0; i < l->count; i++) {
        l->entries[i].facts = l->facts[i];
        SB_TRY(entry_name(l->memory, l->request->folder, hash_span(text), job_tag, &l->entries[i]));
    }
    return SB_OK;
}

/* A file that is listed twice is missing once. */
static sb_status check_entries(const cache_query *l)
{
    SCOPED_ARENA(scratch);
    dictionary folders = {0};
    for (cache_entry *e = l->entries; e < l->entries + l->count; e++) {
        bool is_whole = false;
        int64_t number = 0;
        int64_t known = folders.count;
        SB_TRY(dictionary_add(&scratch, &folders, span_of(e->folder), &number));
        SB_TRY(entry_verify(l->memory, e, &is_whole));
        l->is_missing[e - l->entries] = !is_whole && number == known;
    }
    return SB_OK;
}

static sb_status find_missing(cache_query *l)
{
    sb_context *context = l->request->context;
    SB_TRY_ALL(context, context->rank == 0 ? check_entries(l) : SB_OK);
    SB_TRY(comm_broadcast(context, 0, l->is_missing, (int)(l->count * sizeof *l->is_missing)));
    l->missing_count = 0;
    for (int64_t i = 0; i < l->count; i++) {
        if (l->is_missing[i]) {
            l->missing[l->missing_count++] = &l->entries[i];
        }
    }
    return SB_OK;
}

static sb_status remove_outdated(const cache_query *l)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    lock_outcome readers = LOCK_BUSY;
    SB_TRY(path_join(&scratch, l->request->folder, READERS_FILE, &path));
    SB_TRY(file_lock(&scratch, path, READERS_PATIENCE_S, &readers));
    return entries_remove_outdated(l->request->folder, l->missing, l->missing_count,
                                   readers == LOCK_BUSY);
}

/* It looks again, since the job that held the lock may have parsed the very same files. */
static sb_status parse_missing(cache_query *l, int64_t bad_rows)
{
    SCOPED_ARENA(holder);
    sb_context *context = l->request->context;
    bool is_held = false;
    SB_TRY(cache_lock_await(&holder, l->request, &is_held));
    SB_TRY(find_missing(l));
    SB_TRY_ALL(context, context->rank == 0 && is_held ? remove_outdated(l) : SB_OK);
    return parse_in_parallel(l->memory, l->request, l->record_schema, l->missing, l->missing_count,
                             bad_rows);
}

static sb_status read_entries(const cache_query *l)
{
    const char *path = NULL;
    SB_TRY(path_join(l->memory, l->request->folder, READERS_FILE, &path));
    if (l->request->context->rank == 0) {
        lock_outcome lock = LOCK_BUSY;
        sb_status_free(file_lock_shared(l->memory, path, 0, &lock));
    }
    for (cache_entry *e = l->entries; e < l->entries + l->count; e++) {
        bool is_whole = false;
        SB_TRY(entry_read(l->memory, e, &is_whole));
        if (!is_whole) {
            return status_new(SB_ERROR_IO,
                              "%s: rank %d cannot read it; put the cache where all "
                              "ranks share it",
                              e->folder, l->request->context->rank);
        }
    }
    return SB_OK;
}

sb_status cache_fill(arena *memory, const cache_request *request, const record_schema *r,
                     name_list files, int64_t bad_rows, cache_entry **entries)
{
    SCOPED_ARENA(scratch);
    sb_context *context = request->context;
    cache_query l = {
        .memory = memory, .request = request, .record_schema = r, .count = files.count};
    SB_TRY_ALL(context, look_at_files(&l, &scratch, files));
    SB_TRY(comm_require_same(context, "data files", describe_files(&l)));
    SB_TRY(comm_broadcast(context, 0, l.facts, (int)(l.count * sizeof *l.facts)));
    uint64_t job_tag = random_tag();
    SB_TRY(comm_broadcast(context, 0, &job_tag, sizeof job_tag));
    SB_TRY_ALL(context, name_entries(&l, job_tag));
    SB_TRY(find_missing(&l));
    if (l.missing_count > 0) {
        SB_TRY(parse_missing(&l, bad_rows));
    }
    *entries = l.entries;
    return sb_context_agree(context, read_entries(&l));
}
