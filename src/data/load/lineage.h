/* A model's lineage lists the files that it and its ancestors have trained on, so that no later run
 * evaluates on their rows. */
#ifndef SB_DATA_LOAD_LINEAGE_H
#define SB_DATA_LOAD_LINEAGE_H

#include "data/encode/data_warnings.h"
#include "data/encode/salts.h"
#include "data/load/dataset.h"
#include "data/load/trained_files.h"

enum { MAX_ANCESTORS_FILES = 1 << 16 };

/* The highest value of a split_by column that a model has been trained on. */
typedef struct split_horizon {
    const char *column; /* NULL if no run has had one */
    double value;
} split_horizon;

typedef struct lineage {
    bool is_by_position;   /* its latest run held rows out by position, as format 1 did */
    salt_set salts;        /* those under which the files' rows were held out */
    held_fractions fitted; /* what the latest run had in place of its job's fractions, or zero */
    split_horizon horizon;
    trained_file *files; /* the latest last */
    int64_t file_count;
} lineage;

/* The stored model that a run starts from. */
typedef struct predecessor {
    const sb_job *job;
    const lineage *lineage; /* NULL if it has none; its rows were then held out by position */
    uint64_t written_ns;    /* the time of its file */
    int64_t data_rows;      /* this and the next are from its run_position; 0 for an export */
    uint64_t data_digest;
    bool is_resumed; /* it is the run's own checkpoint */
} predecessor;

/* Whether the run resumes one that held rows out by position. It keeps the rows that it had, even
 * where a new run would refuse them. */
static inline bool resumes_first_format(const predecessor *before)
{
    return before && before->is_resumed && (!before->lineage || before->lineage->is_by_position);
}

/* How this run holds rows out of its training files. */
typedef struct split_rule {
    bool is_by_position;
    bool is_by_value;    /* of the split_by column */
    uint64_t *salts;     /* by column, as from salts_settle */
    bool fits_fractions; /* `wanted` has yet to be made exact */
    held_fractions wanted;
    overlap *overlaps; /* of each file with those that have been trained on */
    double horizon;    /* that of the split_by column, or minus infinity */
    bool is_resumed;   /* the horizon is then the run's own */
} split_rule;

static inline held_fractions split_rule_fractions(const split_rule *rule, int64_t file_number)
{
    return least_fractions(rule->wanted, rule->overlaps[file_number].unseen);
}

typedef struct lineage_request {
    const record_schema *record_schema;
    entry_list train;
    const predecessor *before; /* or NULL */
    bool has_same_rows;        /* by its digest, `before` was trained on these very rows */
} lineage_request;

/* Local. Makes the split rule, and the lineage without this run's files. */
sb_status lineage_inherit(arena *memory, const lineage_request *request, data_warnings *found,
                          split_rule *rule, lineage *made);

/* Local. Adds this run's files, once the rule's fractions and the lineage's horizon are final. */
sb_status lineage_add_files(arena *memory, entry_list train, const split_rule *rule, lineage *l);

#endif
