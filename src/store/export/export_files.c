/* Names, reads and replaces the files of an export. A path that is a link stands for the file that
 * it leads to, so the vocabularies are written beside that file. A reader also looks beside the
 * link. */
#include "store/export/export_files.h"

#include "base/folder.h"
#include "store/metadata.h"
#include "store/vocabularies.h"

#define ENDING ".safetensors"
#define INFIX ".vocabularies."
#define VOCABULARIES_ENDING ".vocabularies" ENDING

enum { CHECKSUM_DIGITS = 16 };

/* The length of `text` without `ending`, if it ends so. */
static int length_before(const char *text, const char *ending)
{
    int whole = (int)strlen(text);
    int before = whole - (int)strlen(ending);
    return before >= 0 && strcmp(text + before, ending) == 0 ? before : whole;
}

static bool ends_in(const char *text, const char *ending)
{
    return text[length_before(text, ending)] != '\0';
}

static sb_status name_beside(arena *memory, const char *weights, const char *ending,
                             const char **path)
{
    return arena_print(memory, path, "%.*s%s", length_before(weights, ENDING), weights, ending);
}

sb_status vocabularies_beside(arena *memory, const char *weights, const char **path)
{
    return name_beside(memory, weights, VOCABULARIES_ENDING, path);
}

static sb_status name_pending(arena *memory, const char *weights, uint64_t checksum,
                              const char **path)
{
    return arena_print(memory, path, "%s" INFIX "%016" PRIx64, weights, checksum);
}

/* What a file's header says. All is zero for a delta, and for a file that is missing or unreadable
 * as safetensors. */
typedef struct export_facts {
    bool is_whole_model;
    bool has_vocabularies;
    uint64_t vocabularies_checksum; /* 0 for an empty codebook */
} export_facts;

static sb_status examine(const char *path, export_facts *facts)
{
    SCOPED_ARENA(scratch);
    tensor_file opened;
    *facts = (export_facts){0};
    sb_status status = tensor_file_open(&scratch, path, &opened);
    if (status || tensor_file_metadata(&opened, SINCE_METADATA)) {
        return status_ignore_damage(status);
    }
    facts->is_whole_model = tensor_file_metadata(&opened, STEP_METADATA) != NULL;
    json_to_hash(json_object_get(tensor_file_all_metadata(&opened), VOCABULARIES_METADATA),
                 &facts->vocabularies_checksum);
    facts->has_vocabularies = facts->vocabularies_checksum != 0;
    return SB_OK;
}

/* Where a reader looks for the vocabularies, in order. */
enum { PENDING, BESIDE_FILE, BESIDE_LINK, PLACE_COUNT };

static sb_status list_places(arena *memory, const char *path, uint64_t checksum,
                             const char **places)
{
    const char *target = NULL;
    SB_TRY(path_follow_links(memory, path, &target));
    SB_TRY(name_pending(memory, target, checksum, &places[PENDING]));
    SB_TRY(vocabularies_beside(memory, target, &places[BESIDE_FILE]));
    return vocabularies_beside(memory, path, &places[BESIDE_LINK]);
}

sb_status export_list_files(arena *memory, const char *path, name_list *files)
{
    export_facts facts;
    const char *places[PLACE_COUNT];
    SB_TRY(examine(path, &facts));
    SB_TRY(list_places(memory, path, facts.vocabularies_checksum, places));
    SB_TRY(names_add(memory, files, path));
    SB_TRY(names_add(memory, files, places[BESIDE_FILE]));
    if (strcmp(places[BESIDE_LINK], places[BESIDE_FILE]) != 0) {
        SB_TRY(names_add(memory, files, places[BESIDE_LINK]));
    }
    return facts.has_vocabularies ? names_add(memory, files, places[PENDING]) : SB_OK;
}

static sb_status read_matching(arena *memory, const sb_job *job, const char *path, uint64_t stated,
                               codebook *book)
{
    uint64_t checksum = 0;
    *book = (codebook){0};
    SB_TRY(vocabularies_read(memory, job, path, book));
    SB_TRY(vocabularies_checksum(job, book, &checksum));
    return checksum == stated ? SB_OK : REFUSE("%s: does not match the export's checksum", path);
}

/* Takes over `fault`, that of the first place that had a file, or SB_OK if none had. */
static sb_status refuse_vocabularies(const char *path, const char *expected, sb_status fault)
{
    if (!fault) {
        return REFUSE("%s: cannot open its vocabularies, since %s is missing; copy that file along "
                      "with the export, or export the model again",
                      path, expected);
    }
    return status_first(REFUSE("%s: its file of vocabularies is damaged, or belongs to another "
                               "export (%s); if they are being replaced, try again",
                               path, fault->message),
                        fault);
}

sb_status export_read_vocabularies(arena *memory, const char *path, const json_t *metadata,
                                   const sb_job *job, codebook *book)
{
    SCOPED_ARENA(scratch);
    const char *places[PLACE_COUNT];
    uint64_t stated = 0;
    if (!job_needs_codebook(job)) {
        return codebook_init(memory, job, book);
    }
    json_to_hash(json_object_get(metadata, VOCABULARIES_METADATA), &stated);
    SB_TRY(list_places(&scratch, path, stated, places));
    sb_status fault = SB_OK;
    for (int i = 0; i < PLACE_COUNT; i++) {
        sb_status status = read_matching(memory, job, places[i], stated, book);
        if (!status_shows_damage(status)) {
            sb_status_free(fault);
            return status;
        }
        fault =
            status_first(fault, status_is_absence(status) ? status_ignore_damage(status) : status);
    }
    return refuse_vocabularies(path, places[BESIDE_FILE], fault);
}

static sb_status open_weights(arena *memory, const char *path, export_draft *d, export_facts *old)
{
    *d = (export_draft){0};
    SB_TRY(draft_open(memory, path, &d->weights));
    const char *target = d->weights.claim->target;
    if (ends_in(target, VOCABULARIES_ENDING)) {
        return REFUSE("%s: is a name for the vocabularies of another export; choose another file",
                      path);
    }
    return examine(target, old);
}

sb_status export_draft_open_delta(arena *memory, const char *path, export_draft *d)
{
    export_facts old = {0};
    SB_TRY(open_weights(memory, path, d, &old));
    return old.is_whole_model
               ? REFUSE("%s: is a whole model, which a delta must not replace; choose another file",
                        path)
               : SB_OK;
}

/* A pending file that is missing is no error: another job may have renamed it already. */
static sb_status promote_pending(const char *pending, const char *vocabularies)
{
    sb_status status = path_rename(pending, vocabularies);
    if (status_is_absence(status)) {
        sb_status_free(status);
        return SB_OK;
    }
    return status;
}

/* Removes the pending files that killed jobs have left, but for the one that is `needed`. In a
 * folder that may not be listed, they stay. */
static sb_status remove_pending(const char *weights, const char *needed)
{
    SCOPED_ARENA(scratch);
    const char *folder = NULL;
    const char **names = NULL;
    int64_t count = 0;
    const char *own = path_last_name(needed);
    size_t start = strlen(own) - CHECKSUM_DIGITS;
    SB_TRY(path_folder(&scratch, weights, &folder));
    sb_status_free(folder_list(&scratch, folder, &names, &count));
    for (int64_t i = 0; names && i < count && names[i]; i++) {
        bool is_pending = strlen(names[i]) == strlen(own) && strncmp(names[i], own, start) == 0 &&
                          strspn(names[i] + start, "0123456789abcdef") == CHECKSUM_DIGITS;
        if (is_pending && strcmp(names[i], own) != 0) {
            SB_TRY(path_join(&scratch, folder, names[i], &names[i]));
            SB_TRY(file_remove(names[i]));
        }
    }
    return SB_OK;
}

/* NAME and NAME.safetensors would have one file of vocabularies. `*rival` is the other of the two
 * if that is an export that has some, and otherwise NULL. */
static sb_status find_rival(arena *memory, const char *weights, const char **rival)
{
    export_facts facts;
    const char *other = NULL;
    const char *target = NULL;
    SB_TRY(name_beside(memory, weights, ends_in(weights, ENDING) ? "" : ENDING, &other));
    *rival = NULL;
    if (ends_in(weights, ENDING) && ends_in(other, ENDING)) {
        return SB_OK;
    }
    SB_TRY(path_follow_links(memory, other, &target));
    SB_TRY(examine(other, &facts));
    *rival = facts.has_vocabularies && strcmp(target, other) == 0 ? other : NULL;
    return SB_OK;
}

static sb_status write_vocabularies(const sb_job *job, const codebook *book, const file *to)
{
    SCOPED_ARENA(scratch);
    slice_list list = {0};
    SB_TRY(vocabularies_list(&scratch, job, book, &list));
    return slices_write_into(&list, to);
}

/* It claims the vocabularies before it checks that no other export needs them, so that two jobs
 * cannot both find them free. */
sb_status export_draft_open(arena *memory, const char *path, const sb_job *job,
                            const codebook *book, export_draft *d)
{
    export_facts old = {0};
    export_facts in_the_way;
    const char *places[PLACE_COUNT];
    const char *rival = NULL;
    uint64_t checksum = 0;
    SB_TRY(open_weights(memory, path, d, &old));
    const char *weights = d->weights.claim->target;
    SB_TRY(list_places(memory, weights, old.vocabularies_checksum, places));
    SB_TRY(draft_open_companion(memory, places[BESIDE_FILE], &d->weights, &d->vocabularies));
    SB_TRY(find_rival(memory, weights, &rival));
    SB_TRY(examine(places[BESIDE_FILE], &in_the_way));
    rival = in_the_way.is_whole_model ? places[BESIDE_FILE] : rival;
    if (rival && job_needs_codebook(job)) {
        return REFUSE("%s: its vocabularies would replace %s, which the model %s needs; choose "
                      "another name",
                      path, places[BESIDE_FILE], rival);
    }
    SB_TRY(remove_pending(weights, places[PENDING]));
    if (!rival) {
        SB_TRY(promote_pending(places[PENDING], places[BESIDE_FILE]));
    }
    if (!job_needs_codebook(job)) {
        d->outdated = rival ? NULL : places[BESIDE_FILE];
        return SB_OK;
    }
    SB_TRY(vocabularies_checksum(job, book, &checksum));
    SB_TRY(name_pending(memory, weights, checksum, &d->pending));
    return write_vocabularies(job, book, d->vocabularies.file);
}

/* The folder is synced between the renames, so that they keep their order if the node fails. */
sb_status export_draft_publish(const export_draft *d)
{
    SCOPED_ARENA(scratch);
    const char *folder = NULL;
    SB_TRY(path_folder(&scratch, d->weights.claim->target, &folder));
    if (d->pending) {
        SB_TRY(draft_publish_as(&d->vocabularies, d->pending));
        SB_TRY(folder_sync(folder));
    }
    SB_TRY(draft_publish(&d->weights));
    SB_TRY(folder_sync(folder));
    if (d->pending) {
        return promote_pending(d->pending, d->vocabularies.claim->target);
    }
    if (!d->outdated) {
        return SB_OK;
    }
    SB_TRY(claim_check(d->vocabularies.claim));
    return file_remove(d->outdated);
}
