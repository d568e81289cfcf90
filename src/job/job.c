/* Helpers on a job that has been read. load.c reads one. */
#include "job/job.h"

#include "base/random.h"

const char *const MARK_NAMES[] = {
    [MARK_AUTO] = "auto", [MARK_POINT] = "point", [MARK_COMMA] = "comma", NULL};

const char *const ID_NAMES[] = {
    [IDS_VOCABULARY] = "vocabulary",
    [IDS_HASH] = "hash",
    [IDS_DIRECT] = "direct",
    [IDS_KEYED] = "keyed",
    [IDS_HOUR] = "hour",
    [IDS_WEEKDAY] = "weekday",
    [IDS_QUANTILE] = "quantile",
    NULL,
};

sb_status job_copy_tables(arena *memory, const sb_job *job, sb_table **tables)
{
    SB_TRY(RESERVE(memory, *tables, job->tables.count));
    for (int64_t i = 0; i < job->tables.count; i++) {
        (*tables)[i] = job->tables.items[i].table;
    }
    return SB_OK;
}

uint64_t column_name_mix(uint64_t hash, const char *column)
{
    for (const char *at = column; *at; at++) {
        char folded = 0;
        span_fold((span){at, 1}, &folded);
        hash = random_bits(hash, (unsigned char)folded);
    }
    return hash;
}

bool job_weighs_ids(const sb_job *job)
{
    bool weighs = false;
    for (int64_t t = 0; t < job->tables.count; t++) {
        weighs |= job->tables.items[t].weight_separator != NULL;
    }
    return weighs;
}

sb_status table_names_index(arena *memory, const sb_job *job, dictionary *names)
{
    for (int64_t t = 0; t < job->tables.count; t++) {
        SB_TRY(dictionary_add_unique(memory, names, job->tables.items[t].table.name, "table"));
    }
    return SB_OK;
}
