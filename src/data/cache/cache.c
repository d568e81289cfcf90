/* Finds the cache entries of a job's files, and has the missing ones parsed. Rank 0's view of the
 * files names the entries, and it decides which are missing. One job at a time adds to a cache. A
 * job that finds all its entries writes nothing. */
#include "data/cache/cache.h"

#include "base/lock.h"
#include "base/random.h"
#include "data/cache/lock.h"

/* Every job holds a shared lock on this file while it uses the cache. */
#define READERS_FILE "readers"

static const double READERS_PATIENCE_S = 0.01;

typedef struct cache_query {
    arena *memory;
    const cache_request *request;
    const record_schema *record_schema;
    cache_entry *entries;
    int64_t count;
    file_facts *facts; /* this and the next are by entry, as arrays to broadcast */
    bool *is_missing;
    cache_entry **missing;
    int64_t missing_count;
} cache_query;

static sb_status look_at_files(cache_query *q, arena *scratch, name_list files)
{
    SB_TRY(RESERVE(q->memory, q->entries, q->count));
    SB_TRY(RESERVE(scratch, q->facts, q->count));
    SB_TRY(RESERVE(scratch, q->is_missing, q->count));
    SB_TRY(RESERVE(scratch, q->missing, q->count));
    for (int64_t i = 0; i < q->count; i++) {
        q->entries[i].path = files.items[i];
        SB_TRY(file_facts_of(files.items[i], &q->facts[i]));
    }
    return SB_OK;
}

/* What all ranks must agree on. Paths and times are left out, since nodes may have their own copies
 * of the files. */
static json_t *describe_files(const cache_query *q)
{
    json_t *files = json_array();
    for (const file_facts *f = q->facts; f < q->facts + q->count; f++) {
        files = json_push(files, json_pack("{s:I, s:o}", "bytes", (json_int_t)f->bytes,
                                           "hash of its start", json_of_hash(f->start)));
    }
    return json_pack("{s:o, s:o}", "files", files, "settings",
                     record_schema_to_json(q->record_schema));
}

static sb_status name_entries(const cache_query *q, uint64_t job_tag)
{
    SCOPED_ARENA(scratch);
    json_t *settings = record_schema_to_json(q->record_schema);
    span text;
    SB_TRY(json_own(&scratch, settings));
    SB_TRY(json_print(&scratch, settings, JSON_COMPACT, &text));
    for (int64_t i = 0; i < q->count; i++) {
        q->entries[i].facts = q->facts[i];
        SB_TRY(entry_name(q->memory, q->request->folder, hash_span(text), job_tag, &q->entries[i]));
    }
    return SB_OK;
}

/* A file that is listed twice is parsed once. */
static sb_status check_entries(const cache_query *q)
{
    SCOPED_ARENA(scratch);
    dictionary folders = {0};
    for (cache_entry *e = q->entries; e < q->entries + q->count; e++) {
        bool is_whole = false;
        int64_t number = 0;
        int64_t known = folders.count;
        SB_TRY(dictionary_add(&scratch, &folders, span_of(e->folder), &number));
        SB_TRY(entry_verify(q->memory, e, &is_whole));
        q->is_missing[e - q->entries] = !is_whole && number == known;
    }
    return SB_OK;
}

static sb_status find_missing(cache_query *q)
{
    sb_context *context = q->request->context;
    SB_TRY_ALL(context, context->rank == 0 ? check_entries(q) : SB_OK);
    SB_TRY(comm_broadcast(context, 0, q->is_missing, q->count * (int64_t)sizeof *q->is_missing));
    q->missing_count = 0;
    for (int64_t i = 0; i < q->count; i++) {
        if (q->is_missing[i]) {
            q->missing[q->missing_count++] = &q->entries[i];
        }
    }
    return SB_OK;
}

static sb_status remove_outdated(const cache_query *q)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    lock_outcome readers = LOCK_BUSY;
    SB_TRY(path_join(&scratch, q->request->folder, READERS_FILE, &path));
    SB_TRY(file_lock(&scratch, path, READERS_PATIENCE_S, &readers));
    return entries_remove_outdated(q->request->folder, q->missing, q->missing_count,
                                   readers == LOCK_BUSY);
}

/* Looks again once it has the lock, since the previous holder may have parsed the same files. */
static sb_status parse_missing(cache_query *q, int64_t bad_rows)
{
    SCOPED_ARENA(holder);
    sb_context *context = q->request->context;
    bool is_held = false;
    SB_TRY(cache_lock_await(&holder, q->request, &is_held));
    SB_TRY(find_missing(q));
    SB_TRY_ALL(context, context->rank == 0 && is_held ? remove_outdated(q) : SB_OK);
    return parse_in_parallel(q->memory, q->request, q->record_schema, q->missing, q->missing_count,
                             bad_rows);
}

static sb_status read_entries(const cache_query *q)
{
    const char *path = NULL;
    file *readers = NULL;
    SB_TRY(path_join(q->memory, q->request->folder, READERS_FILE, &path));
    if (q->request->context->rank == 0 &&
        !status_failed(file_open(q->memory, path, FILE_READ, &readers))) {
        sb_status_free(lock_try(readers, &(lock_outcome){0}));
    }
    for (cache_entry *e = q->entries; e < q->entries + q->count; e++) {
        bool is_whole = false;
        SB_TRY(entry_read(q->memory, e, &is_whole));
        if (!is_whole) {
            return status_new(SB_ERROR_IO,
                              "%s: rank %d cannot read it; put the cache where all "
                              "ranks share it",
                              e->folder, q->request->context->rank);
        }
    }
    return SB_OK;
}

sb_status cache_fill(arena *memory, const cache_request *request, const record_schema *r,
                     name_list files, int64_t bad_rows, cache_entry **entries)
{
    SCOPED_ARENA(scratch);
    sb_context *context = request->context;
    cache_query q = {
        .memory = memory, .request = request, .record_schema = r, .count = files.count};
    SB_TRY_ALL(context, look_at_files(&q, &scratch, files));
    SB_TRY(comm_require_same(context, "data files", describe_files(&q)));
    SB_TRY(comm_broadcast(context, 0, q.facts, q.count * (int64_t)sizeof *q.facts));
    uint64_t job_tag = random_tag();
    SB_TRY(comm_broadcast(context, 0, &job_tag, sizeof job_tag));
    SB_TRY_ALL(context, name_entries(&q, job_tag));
    SB_TRY(find_missing(&q));
    if (q.missing_count > 0) {
        SB_TRY(parse_missing(&q, bad_rows));
    }
    *entries = q.entries;
    return sb_context_agree(context, read_entries(&q));
}
