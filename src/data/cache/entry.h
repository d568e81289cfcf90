/* One file's place in the cache: a folder of parts, with a manifest. Its name holds hashes of the
 * file's path, of its size and times, and of the record_schema, so a folder never changes once it
 * has it.
 */
#ifndef SB_DATA_CACHE_ENTRY_H
#define SB_DATA_CACHE_ENTRY_H

#include "data/cache/part.h"
#include "data/encode/parse_stats.h"
#include "source/stream.h"

/* Flat, so that ranks can send it. */
typedef struct file_facts {
    int64_t bytes;
    uint64_t start; /* a hash of its first bytes */
    /* Of those, its last bytes and its size: the same under any name and job. */
    uint64_t fingerprint;
    uint64_t written_ns;
    source_kind kind;
    uint64_t path;    /* a hash of its resolved path */
    uint64_t version; /* a hash of its size and times */
} file_facts;

typedef struct cache_entry {
    const char *path; /* of the file */
    file_facts facts;
    const char *folder;
    const char *draft; /* where it is written */
    parse_stats parse_stats;
    cache_part *parts;
    int64_t part_count;
} cache_entry;

typedef struct entry_list {
    const cache_entry *items;
    int64_t count;
} entry_list;

sb_status file_facts_of(const char *path, file_facts *facts);

/* Names the folder and the draft of an entry that has its path and facts. */
sb_status entry_name(arena *memory, const char *cache, uint64_t record_schema_hash,
                     uint64_t job_tag, cache_entry *e);

/* Reads the parse_stats and the parts, if the folder has a whole manifest of this format. */
sb_status entry_read(arena *memory, cache_entry *e, bool *is_whole);

/* The same, where its parts must have their sizes too. */
sb_status entry_verify(arena *memory, cache_entry *e, bool *is_whole);

/* For the holder of the cache's lock, before it makes these entries. Removes the drafts that killed
 * jobs have left of their files, and unless other jobs may be reading them, the entries of the
 * files' earlier versions. */
sb_status entries_remove_outdated(const char *cache, cache_entry *const *entries, int64_t count,
                                  bool has_readers);

/* The draft is no more readable than the file. */
sb_status entry_create_draft(const cache_entry *e);

/* Refuses a file whose facts have changed. */
sb_status entry_check_unchanged(const cache_entry *e);

/* Writes the manifest, and gives the draft its name. If a whole entry has that by now, it stays. */
sb_status entry_commit(const cache_entry *e);

#endif
