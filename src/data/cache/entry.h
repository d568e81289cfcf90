/* A cache entry holds the records of one data file: a folder of parts (see part.h) and a manifest.
 * Its name holds hashes of the file's path, of its size and times, and of the record schema.
 *
 *   missing --entry_create_draft--> draft --entry_commit--> committed --> outdated, removed
 *                                     |
 *                                     +--a failure, or a later job--> removed
 *
 *   1. A draft is a folder with its job's tag in its name, so two jobs never write into one.
 *   2. The commit renames a draft whose parts and manifest are synced, and whose data file has
 *      not changed. Its parts then hold exactly the rows that its statistics count.
 *   3. A committed folder never changes. One that is damaged counts as missing, and is replaced.
 *   4. Only the holder of the cache's lock removes other jobs' drafts, and it removes outdated
 *      entries only while no other job reads the cache. */
#ifndef SB_DATA_CACHE_ENTRY_H
#define SB_DATA_CACHE_ENTRY_H

#include "data/cache/part.h"
#include "data/encode/parse_stats.h"
#include "source/byte_stream.h"

/* What identifies a data file and its version. Has no pointers, so that ranks can send it. */
typedef struct file_facts {
    int64_t bytes;
    uint64_t start; /* a hash of its first bytes */
    /* A hash of its first bytes, last bytes and size: the same under any name and job. */
    uint64_t fingerprint;
    uint64_t written_ns;
    source_kind kind;
    uint64_t path;    /* a hash of its resolved path, and of the columns that its folders give */
    uint64_t version; /* a hash of its size and times, or of a frame's contents */
} file_facts;

typedef struct cache_entry {
    const char *path; /* of the data file */
    file_facts facts;
    const char *folder;
    const char *draft; /* the folder that it is written in */
    parse_stats parse_stats;
    cache_part *parts;
    int64_t part_count;
} cache_entry;

typedef struct entry_list {
    const cache_entry *items;
    int64_t count;
} entry_list;

sb_status file_facts_of(const char *path, file_facts *facts);

/* Sets `folder` and `draft` of an entry that has its `path` and `facts`. */
sb_status entry_name(arena *memory, const char *cache, uint64_t record_schema_hash,
                     uint64_t job_tag, cache_entry *e);

/* Reads the statistics and the list of parts. `*is_whole` says whether the folder has an intact
 * manifest of this format. */
sb_status entry_read(arena *memory, cache_entry *e, bool *is_whole);

/* The same, and checks the sizes of the parts' files too. */
sb_status entry_verify(arena *memory, cache_entry *e, bool *is_whole);

/* For the holder of the cache's lock, before it makes these entries. Removes the drafts of the same
 * data files that killed jobs have left, and unless the cache `has_readers`, the entries of the
 * files' earlier versions. */
sb_status entries_remove_outdated(const char *cache, cache_entry *const *entries, int64_t count,
                                  bool has_readers);

/* Creates the draft folder, no more readable than the data file. */
sb_status entry_create_draft(const cache_entry *e);

/* Refuses a data file that has changed since its facts were taken. */
sb_status entry_check_unchanged(const cache_entry *e);

/* Writes the manifest, and renames the draft. If another job has committed the entry meanwhile,
 * that one stays. */
sb_status entry_commit(const cache_entry *e);

#endif
