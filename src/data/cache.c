/* Rank 0 names the entries and says which are missing. One job at a time adds to a cache, and a
 * cache that is complete is only read. */
#include "data/cache.h"

#include "core/folder.h"
#include "dist/agreement.h"

/* Jobs share a lock on this for as long as they use the cache. */
#define READERS_FILE "readers"

static const double LOCK_PATIENCE_S = 0.25;
static const double GLANCE_S = 0.01;

typedef struct stocktaking {
    arena *memory;
    const cache_request *request;
    const recipe *recipe;
    cache_entry *entries;
    int64_t count;
    file_facts *facts;
    bool *is_missing;
    cache_entry **missing;
    int64_t missing_count;
} stocktaking;

static sb_status look_at_files(stocktaking *s, arena *scratch, name_list files)
{
    SB_TRY(RESERVE(s->memory, s->entries, s->count));
    SB_TRY(RESERVE(scratch, s->facts, s->count));
    SB_TRY(RESERVE(scratch, s->is_missing, s->count));
    SB_TRY(RESERVE(scratch, s->missing, s->count));
    for (int64_t i = 0; i < s->count; i++) {
        s->entries[i].path = files.items[i];
        SB_TRY(file_facts_of(files.items[i], &s->facts[i]));
    }
    return SB_OK;
}

/* Nodes may have their own copies of the files, with other paths and times. */
static json_t *describe_files(const stocktaking *s)
{
    json_t *files = json_array();
    for (const file_facts *f = s->facts; f < s->facts + s->count; f++) {
        files = json_push(files, json_pack("{s:I, s:o}", "bytes", (json_int_t)f->bytes,
                                           "hash of its start", json_of_hash(f->start)));
    }
    return json_pack("{s:o, s:o}", "files", files, "settings", recipe_to_json(s->recipe));
}

static sb_status name_entries(const stocktaking *s)
{
    SCOPED_ARENA(scratch);
    json_t *settings = recipe_to_json(s->recipe);
    span text;
    SB_TRY(json_own(&scratch, settings));
    SB_TRY(json_print(&scratch, settings, JSON_COMPACT, &text));
    for (int64_t i = 0; i < s->count; i++) {
        s->entries[i].facts = s->facts[i];
        SB_TRY(entry_name(s->memory, s->request->folder, hash_span(text), &s->entries[i]));
    }
    return SB_OK;
}

/* A file that is listed twice is missing once. */
static sb_status check_entries(const stocktaking *s)
{
    SCOPED_ARENA(scratch);
    dictionary folders = {0};
    for (cache_entry *e = s->entries; e < s->entries + s->count; e++) {
        bool is_whole = false;
        int64_t number = 0;
        int64_t known = folders.count;
        SB_TRY(dictionary_add(&scratch, &folders, span_of(e->folder), &number));
        SB_TRY(entry_read(s->memory, e, &is_whole));
        for (int64_t i = 0; is_whole && i < e->part_count; i++) {
            is_whole = part_is_whole(&e->parts[i]);
        }
        s->is_missing[e - s->entries] = !is_whole && number == known;
    }
    return SB_OK;
}

static sb_status find_missing(stocktaking *s)
{
    sb_context *context = s->request->context;
    SB_TRY_ALL(context, context->rank == 0 ? check_entries(s) : SB_OK);
    SB_TRY(dist_broadcast(context, 0, s->is_missing, (int)(s->count * sizeof *s->is_missing)));
    s->missing_count = 0;
    for (int64_t i = 0; i < s->count; i++) {
        s->missing[s->missing_count] = &s->entries[i];
        s->missing_count += s->is_missing[i];
    }
    return SB_OK;
}

static sb_status try_lock(arena *holder, const char *folder, lock_outcome *outcome)
{
    const char *path = NULL;
    arena_release(holder);
    SB_TRY(folder_create(folder));
    SB_TRY(path_join(holder, folder, "lock", &path));
    return file_lock(holder, path, LOCK_PATIENCE_S, outcome);
}

static sb_status sweep(const stocktaking *s)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    lock_outcome readers = LOCK_BUSY;
    SB_TRY(path_join(&scratch, s->request->folder, READERS_FILE, &path));
    SB_TRY(file_lock(&scratch, path, GLANCE_S, &readers));
    return entries_sweep(s->request->folder, s->missing, s->missing_count, readers == LOCK_BUSY);
}

/* The job that held the lock may have parsed the very same files. */
static sb_status parse_missing(stocktaking *s, int64_t bad_rows)
{
    SCOPED_ARENA(holder);
    sb_context *context = s->request->context;
    for (lock_outcome lock = LOCK_BUSY; lock == LOCK_BUSY;) {
        SB_TRY_ALL(context,
                   context->rank == 0 ? try_lock(&holder, s->request->folder, &lock) : SB_OK);
        SB_TRY(dist_broadcast(context, 0, &lock, sizeof lock));
        SB_TRY(lock == LOCK_BUSY ? cache_meet(s->request, SB_OK) : SB_OK);
    }
    SB_TRY(find_missing(s));
    SB_TRY_ALL(context, context->rank == 0 ? sweep(s) : SB_OK);
    return waves_parse(s->memory, s->request, s->recipe, s->missing, s->missing_count, bad_rows);
}

static sb_status read_entries(const stocktaking *s)
{
    const char *path = NULL;
    SB_TRY(path_join(s->memory, s->request->folder, READERS_FILE, &path));
    if (s->request->context->rank == 0) {
        file_lock_shared(s->memory, path);
    }
    for (cache_entry *e = s->entries; e < s->entries + s->count; e++) {
        bool is_whole = false;
        SB_TRY(entry_read(s->memory, e, &is_whole));
        if (!is_whole) {
            return status_new(SB_ERROR_IO,
                              "%s: rank %d cannot read it; put the cache where all "
                              "ranks share it",
                              e->folder, s->request->context->rank);
        }
    }
    return SB_OK;
}

sb_status cache_fill(arena *memory, const cache_request *request, const recipe *r, name_list files,
                     int64_t bad_rows, cache_entry **entries)
{
    SCOPED_ARENA(scratch);
    sb_context *context = request->context;
    stocktaking s = {memory, request, r, .count = files.count};
    SB_TRY_ALL(context, look_at_files(&s, &scratch, files));
    SB_TRY(dist_require_same(context, "data files", describe_files(&s)));
    SB_TRY(dist_broadcast(context, 0, s.facts, (int)(s.count * sizeof *s.facts)));
    SB_TRY_ALL(context, name_entries(&s));
    SB_TRY(find_missing(&s));
    SB_TRY(s.missing_count > 0 ? parse_missing(&s, bad_rows) : SB_OK);
    *entries = s.entries;
    return sb_context_agree(context, read_entries(&s));
}
