/* A row's draw depends on the salts alone, and a larger share holds out all that a smaller one
 * does. So a file stays honest as long as the salts stay, and its shares do not grow. */
#include "data/lineage.h"

#include "core/hash_index.h"
#include "source/paths.h"

typedef enum column_role { ROLE_GROUP, ROLE_JOIN_KEY, ROLE_DENSE, ROLE_INPUT } column_role;

static uint64_t salt_of(const recipe *r, int64_t column, column_role role, uint64_t reading)
{
    uint64_t salt = random_bits(random_bits(role, r->job->data.zero_fraction), reading);
    for (const char *at = r->forms[0].columns.items[column]; *at; at++) {
        char folded = 0;
        span_fold((span){at, 1}, &folded);
        salt = random_bits(salt, (unsigned char)folded);
    }
    return salt | 1;
}

/* All that changes the ids of a cell, and nothing else: other tables may grow. */
static uint64_t reading_of(const recipe *r, const input *in)
{
    const table_config *t = in->table;
    bool is_list = in->list_separator.length > 0 || names_hold(r->job->data.lists, in->column);
    const int64_t facts[] = {t->ids, t->ids == IDS_HASH ? t->table.rows : 0, is_list,
                             t->max_bag_size, t->bag_keeps};
    return hash_span((span){(const char *)facts, sizeof facts});
}

static sb_status list_salts(arena *memory, const recipe *r, split_rule *rule)
{
    const form *f = &r->forms[0];
    const data_config *data = &r->job->data;
    SB_TRY(RESERVE(memory, rule->salts, f->columns.count));
    for (int64_t i = 0; i < f->key_count; i++) {
        rule->salts[i] = salt_of(r, i, i < data->joins.count ? ROLE_JOIN_KEY : ROLE_GROUP, 0);
    }
    for (int64_t i = 0; i < f->dense.count; i++) {
        int64_t column = form_dense_column(f, i);
        rule->salts[column] = salt_of(r, column, ROLE_DENSE, data->dense_transform);
    }
    for (int64_t i = 0; i < f->inputs.count; i++) {
        int64_t column = form_input_column(f, i);
        rule->salts[column] =
            salt_of(r, column, ROLE_INPUT, reading_of(r, &r->inputs[f->inputs.items[i]]));
    }
    return SB_OK;
}

static sb_status index_hashes(arena *memory, const uint64_t *hashes, int64_t count,
                              hash_index *index)
{
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(hash_index_add(memory, index, hashes[i], &(int64_t){0}));
    }
    return SB_OK;
}

/* Keeps the earlier salts if the job still has them all, and otherwise takes its own. Leaves each
 * of those at one column of the rule, and no other. */
static sb_status settle_salts(arena *memory, const recipe *r, const lineage *earlier,
                              split_rule *rule, lineage *made)
{
    SCOPED_ARENA(scratch);
    int64_t column_count = r->forms[0].columns.count;
    hash_index own = {0};
    hash_index kept = {0};
    hash_index placed = {0};
    SB_TRY(list_salts(memory, r, rule));
    SB_TRY(index_hashes(&scratch, rule->salts, column_count, &own));
    made->group_salt = r->job->data.group_by ? rule->salts[r->job->data.joins.count] : 0;
    bool has_all = earlier->salt_count > 0 && earlier->group_salt == made->group_salt;
    for (int64_t i = 0; has_all && i < earlier->salt_count; i++) {
        has_all = hash_index_find(&own, earlier->salts[i]) >= 0;
    }
    SB_TRY(index_hashes(&scratch, earlier->salts, earlier->salt_count, &kept));
    SB_TRY(RESERVE(memory, made->salts, column_count));
    for (uint64_t *salt = rule->salts; salt < rule->salts + column_count; salt++) {
        bool has_say = *salt && (!has_all || hash_index_find(&kept, *salt) >= 0) &&
                       hash_index_find(&placed, *salt) < 0;
        if (has_say) {
            SB_TRY(hash_index_add(&scratch, &placed, *salt, &(int64_t){0}));
            made->salts[made->salt_count++] = *salt;
        } else {
            *salt = 0;
        }
    }
    SB_TRY(RESERVE(memory, made->files, earlier->file_count));
    made->file_count = earlier->file_count;
    for (int64_t i = 0; i < earlier->file_count; i++) {
        trained_file f = earlier->files[i];
        made->files[i] = has_all ? f : (trained_file){.mark = f.mark};
    }
    return SB_OK;
}

static held_shares shares_of(const sb_job *job)
{
    return (held_shares){job->data.eval_fraction, job->data.test_fraction};
}

/* The numbers of the index are those of the files, whose marks differ. */
static sb_status index_files(arena *memory, const lineage *l, hash_index *index)
{
    for (int64_t i = 0; i < l->file_count; i++) {
        SB_TRY(hash_index_add(memory, index, l->files[i].mark, &(int64_t){0}));
    }
    return SB_OK;
}

static sb_status index_entries(arena *memory, entry_list files, hash_index *index)
{
    for (int64_t i = 0; i < files.count; i++) {
        SB_TRY(hash_index_add(memory, index, files.items[i].facts.mark, &(int64_t){0}));
    }
    return SB_OK;
}

/* A file that is gone is passed over. A pattern or a folder may have gained files since, so of
 * those only this job's training files count. */
static sb_status add_named_files(arena *memory, const sb_job *job, const char *entry,
                                 const hash_index *own, hash_index *named)
{
    SCOPED_ARENA(scratch);
    name_list paths = {0};
    const char *literal = NULL;
    SB_TRY(paths_resolve(&scratch, job, entry, &literal));
    sb_status_free(paths_expand(&scratch, job, (name_list){&entry, 1}, &paths));
    for (int64_t i = 0; i < paths.count; i++) {
        file_facts facts = {0};
        sb_status unreadable = file_facts_of(paths.items[i], &facts);
        bool counts = !unreadable && (strcmp(paths.items[i], literal) == 0 ||
                                      hash_index_find(own, facts.mark) >= 0);
        sb_status_free(unreadable);
        SB_TRY(counts ? hash_index_add(memory, named, facts.mark, &(int64_t){0}) : SB_OK);
    }
    return SB_OK;
}

/* For a model that has only its job to tell: the files that this names, as they are now. Models of
 * format 1, which went by position, are those that keep zero fractions. */
static sb_status guess_lineage(arena *memory, const lineage_request *request, lineage *guessed,
                               bool *names_all)
{
    const sb_job *stored = request->before->job;
    hash_index own = {0};
    hash_index named = {0};
    SB_TRY(index_entries(memory, request->train, &own));
    for (int64_t i = 0; i < stored->data.train.count; i++) {
        SB_TRY(add_named_files(memory, request->recipe->job, stored->data.train.items[i], &own,
                               &named));
    }
    SB_TRY(request->has_same_rows ? index_entries(memory, request->train, &named) : SB_OK);
    *names_all = true;
    for (int64_t i = 0; i < own.count; i++) {
        *names_all &= hash_index_find(&named, own.hashes[i]) >= 0;
    }
    guessed->is_by_position = stored->data.zero_fraction == FRACTION_KEPT;
    bool has_same_groups = !stored->data.group_by == !request->recipe->job->data.group_by;
    if (!guessed->is_by_position && has_same_groups) {
        SB_TRY(settle_salts(memory, request->recipe, &(lineage){0}, &(split_rule){0}, guessed));
    }
    SB_TRY(RESERVE(memory, guessed->files, named.count));
    guessed->file_count = named.count;
    for (int64_t i = 0; i < named.count; i++) {
        guessed->files[i] = (trained_file){named.hashes[i], shares_of(stored)};
    }
    return SB_OK;
}

/* Going by position splits groups, which only a run that resumes may go on doing. */
static bool stays_by_position(const lineage_request *request, bool has_same_rows)
{
    const sb_job *job = request->recipe->job;
    held_shares now = shares_of(job);
    held_shares then = shares_of(request->before->job);
    return now.eval > 0 &&
           (request->before->is_resumed || (has_same_rows && !job->data.group_by &&
                                            now.eval == then.eval && now.test == then.test));
}

static sb_status warn_of_unknown_overlap(arena *memory, const sb_job *job, findings *found)
{
    return job->data.eval_fraction == 0
               ? SB_OK
               : findings_warn(
                     memory, found,
                     "the checkpoint is of format 1, and had other rows under the names of "
                     "these training files; if some are the same, this one run's "
                     "held-out metrics are too good");
}

static sb_status recall(arena *memory, const lineage_request *request, findings *found,
                        lineage *earlier, bool *is_by_position)
{
    const predecessor *before = request->before;
    bool has_same_rows = request->has_same_rows;
    if (before->lineage) {
        *earlier = *before->lineage;
    } else if (before->is_resumed) {
        earlier->is_by_position = true;
    } else {
        bool names_all = false;
        SB_TRY(guess_lineage(memory, request, earlier, &names_all));
        has_same_rows |= names_all && before->data_rows == 0;
        if (names_all && !has_same_rows) {
            earlier->file_count = 0;
            SB_TRY(warn_of_unknown_overlap(memory, request->recipe->job, found));
        }
    }
    *is_by_position = earlier->is_by_position && stays_by_position(request, has_same_rows);
    return SB_OK;
}

static sb_status check_unseen(const hash_index *trained, entry_list others)
{
    for (const cache_entry *e = others.items; e < others.items + others.count; e++) {
        if (e->tally.rows > 0 && hash_index_find(trained, e->facts.mark) >= 0) {
            return REFUSE(
                "%s: the model was trained on this file before, so its metrics there would "
                "mislead; evaluate on other rows",
                e->path);
        }
    }
    return SB_OK;
}

/* Gives the number of files that cannot give what is wanted. Going by position spends every file.
 */
static int64_t find_unseen(const lineage *l, const hash_index *trained, entry_list train,
                           const split_rule *rule)
{
    int64_t limited = 0;
    for (int64_t i = 0; !rule->is_by_position && i < train.count; i++) {
        int64_t number = hash_index_find(trained, train.items[i].facts.mark);
        rule->unseen[i] = number < 0 ? (held_shares){1, 1} : l->files[number].held;
        limited +=
            rule->unseen[i].eval < rule->wanted.eval || rule->unseen[i].test < rule->wanted.test;
    }
    return limited;
}

sb_status lineage_inherit(arena *memory, const lineage_request *request, findings *found,
                          split_rule *rule, lineage *made)
{
    SCOPED_ARENA(scratch);
    lineage earlier = {0};
    hash_index trained = {0};
    if (request->before) {
        SB_TRY(recall(memory, request, found, &earlier, &rule->is_by_position));
    }
    made->is_by_position = rule->is_by_position;
    SB_TRY(settle_salts(memory, request->recipe, &earlier, rule, made));
    SB_TRY(index_files(&scratch, made, &trained));
    SB_TRY(check_unseen(&trained, request->others));
    SB_TRY(RESERVE(memory, rule->unseen, request->train.count));
    rule->wanted = shares_of(request->recipe->job);
    int64_t limited = find_unseen(made, &trained, request->train, rule);
    return limited == 0
               ? SB_OK
               : findings_warn(memory, found,
                               "%" PRId64 " of the %" PRId64 " training files give fewer held-out "
                               "rows or none, since the model has been trained on their other rows",
                               limited, request->train.count);
}

sb_status lineage_add_files(arena *memory, entry_list train, const split_rule *rule, lineage *l)
{
    SCOPED_ARENA(scratch);
    hash_index own = {0};
    SB_TRY(index_entries(&scratch, train, &own));
    int64_t kept = 0;
    for (int64_t i = 0; i < l->file_count; i++) {
        l->files[kept] = l->files[i];
        kept += hash_index_find(&own, l->files[i].mark) < 0;
    }
    l->file_count = min64(kept, MAX_ANCESTORS_FILES);
    memmove(l->files, l->files + kept - l->file_count, (size_t)l->file_count * sizeof *l->files);
    SB_TRY(RESERVE(memory, l->files, l->file_count + own.count));
    for (int64_t i = 0; i < train.count; i++) {
        uint64_t mark = train.items[i].facts.mark;
        l->files[l->file_count + hash_index_find(&own, mark)] =
            (trained_file){mark, split_rule_shares(rule, i)};
    }
    l->file_count += own.count;
    return SB_OK;
}
