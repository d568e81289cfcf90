/* What a model and its ancestors have trained on, so that no later run evaluates on it. */
#ifndef SB_DATA_LOAD_LINEAGE_H
#define SB_DATA_LOAD_LINEAGE_H

#include "data/encode/salts.h"
#include "data/load/data_warnings.h"
#include "data/load/dataset.h"
#include "data/load/trained_files.h"

enum { MAX_ANCESTORS_FILES = 1 << 16 };

typedef struct lineage {
    bool is_by_position; /* its latest run is of format 1, or held rows out as those did */
    salt_set salts;      /* under which the files' shares were held out */
    trained_file *files; /* the latest last */
    int64_t file_count;
} lineage;

/* The stored model that a run starts from. */
typedef struct predecessor {
    const sb_job *job;
    const lineage *lineage; /* NULL if it has none; its rows were then held out by position */
    uint64_t written_ns;    /* the time of its file */
    int64_t data_rows;      /* these two as in its run_position, or 0 for an export */
    uint64_t data_digest;
    bool is_resumed; /* it is the run's own checkpoint */
} predecessor;

/* Such a run goes on with the rows that it had, whatever would be refused in a new one. */
static inline bool resumes_first_format(const predecessor *before)
{
    return before && before->is_resumed && (!before->lineage || before->lineage->is_by_position);
}

/* How this run holds rows out of its training files. */
typedef struct split_rule {
    bool is_by_position;
    uint64_t *salts; /* by column, as from salts_settle */
    held_shares wanted;
    held_shares *unseen; /* of each file, the most that can be held out */
} split_rule;

static inline held_shares split_rule_shares(const split_rule *rule, int64_t file_number)
{
    return least_shares(rule->wanted, rule->unseen[file_number]);
}

typedef struct lineage_request {
    const record_schema *record_schema;
    entry_list train;
    const predecessor *before; /* or NULL */
    bool has_same_rows;        /* as that was trained on, by its digest */
} lineage_request;

/* Local. Settles the rule, and the lineage but for this run's files. */
sb_status lineage_inherit(arena *memory, const lineage_request *request, data_warnings *found,
                          split_rule *rule, lineage *made);

/* Local. Adds this run's files, once the rule's shares are final. */
sb_status lineage_add_files(arena *memory, entry_list train, const split_rule *rule, lineage *l);

#endif
