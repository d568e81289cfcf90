/* What a model and its ancestors have trained on, so that no later run evaluates on it. */
#ifndef SB_DATA_LINEAGE_H
#define SB_DATA_LINEAGE_H

#include "data/dataset.h"
#include "data/findings.h"

enum { MAX_ANCESTORS_FILES = 1 << 16 };

typedef struct trained_file {
    uint64_t mark;    /* of its file_facts */
    held_shares held; /* that no run has trained on, under the lineage's salts */
} trained_file;

/* A salt stands for a column and the way in which it is read. */
typedef struct lineage {
    bool is_by_position; /* its latest run held rows out as format 1 did */
    uint64_t group_salt; /* of data.group_by, or 0 */
    uint64_t *salts;     /* of the inputs that settle where a row goes */
    int64_t salt_count;
    trained_file *files; /* the latest last */
    int64_t file_count;
} lineage;

/* The stored model that a run starts from. */
typedef struct predecessor {
    const sb_job *job;
    const lineage *lineage; /* NULL for an export, or a checkpoint of format 1 */
    int64_t data_rows;      /* these two as in its bookmark, or 0 for an export */
    uint64_t data_digest;
    bool is_resumed; /* it is the run's own checkpoint */
} predecessor;

/* How this run holds rows out of its training files. */
typedef struct split_rule {
    bool is_by_position;
    uint64_t *salts; /* for each column of the job's own files, or 0 if it has no say */
    held_shares wanted;
    held_shares *unseen; /* of each file, the most that can be held out */
} split_rule;

static inline held_shares split_rule_shares(const split_rule *rule, int64_t file_number)
{
    held_shares unseen = rule->unseen[file_number];
    return (held_shares){fmin(rule->wanted.eval, unseen.eval),
                         fmin(rule->wanted.test, unseen.test)};
}

typedef struct lineage_request {
    const recipe *recipe;
    entry_list train;
    entry_list others;         /* the eval and test files */
    const predecessor *before; /* or NULL */
    bool has_same_rows;        /* as that was trained on, by its digest */
} lineage_request;

/* Local. Settles the rule, and the lineage but for this run's files. Refuses to evaluate on a file
 * that an ancestor trained on. */
sb_status lineage_inherit(arena *memory, const lineage_request *request, findings *found,
                          split_rule *rule, lineage *made);

/* Local. Adds this run's files, once the rule's shares are final. */
sb_status lineage_add_files(arena *memory, entry_list train, const split_rule *rule, lineage *l);

#endif
