/* Finds a recording's files. */
#include "store/recording/recording.h"

#include "base/dictionary.h"
#include "base/folder.h"
#include "base/numbers.h"
#include "base/random.h"

enum { DIGESTED_BYTES = 1 << 20 };

sb_status recording_part_path(arena *memory, const char *folder, int64_t step, int64_t part,
                              const char **path)
{
    const char *name = NULL;
    SB_TRY(arena_print(memory, &name, "step-%04" PRId64 ".part-%04" PRId64 ".safetensors", step,
                       part));
    return path_join(memory, folder, name, path);
}

/* Reads `prefix` and a number from the front of `*text`. */
static bool take_number(const char **text, const char *prefix, int64_t *number)
{
    if (strncmp(*text, prefix, strlen(prefix)) != 0) {
        return false;
    }
    span digits = {*text + strlen(prefix), 0};
    digits.length = (int64_t)strspn(digits.data, "0123456789");
    *text = digits.data + digits.length;
    return span_to_int64(digits, number) && *number < INT32_MAX;
}

static sb_status count_files(recording *r)
{
    SCOPED_ARENA(scratch);
    const char **names = NULL;
    int64_t count = 0;
    path_kind kind = PATH_ABSENT;
    SB_TRY(path_find(r->folder, &kind));
    if (kind != PATH_FOLDER) {
        return REFUSE("%s: cannot open the recording: there is no such folder", r->folder);
    }
    SB_TRY(folder_list(&scratch, r->folder, &names, &count));
    for (int64_t i = 0; i < count; i++) {
        const char *name = names[i];
        int64_t step = 0;
        int64_t part = 0;
        if (take_number(&name, "step-", &step) && take_number(&name, ".part-", &part) &&
            strcmp(name, ".safetensors") == 0) {
            r->step_count = max64(r->step_count, step + 1);
            r->part_count = max64(r->part_count, part + 1);
        }
    }
    return SB_OK;
}

static sb_status require_part(const recording *r, int64_t step, int64_t part)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    path_kind kind = PATH_ABSENT;
    SB_TRY(recording_part_path(&scratch, r->folder, step, part, &path));
    SB_TRY(path_find(path, &kind));
    return kind != PATH_ABSENT
               ? SB_OK
               : REFUSE("%s: is missing; a recording has every part of every step", path);
}

sb_status recording_open_part(arena *memory, const char *folder, int64_t step, int64_t part,
                              tensor_file *opened)
{
    const char *path = NULL;
    SB_TRY(recording_part_path(memory, folder, step, part, &path));
    return tensor_file_open(memory, path, opened);
}

sb_status recording_is_in(const char *folder, bool *is_there)
{
    SCOPED_ARENA(scratch);
    tensor_file first;
    sb_status status = recording_open_part(&scratch, folder, 0, 0, &first);
    *is_there = !status && tensor_file_has(&first, "values");
    return status_ignore_damage(status);
}

static sb_status add_to_digest(const char *path, recording *r)
{
    SCOPED_ARENA(scratch);
    file *from = NULL;
    char *end = NULL;
    SB_TRY(file_open(&scratch, path, FILE_READ, &from));
    int64_t bytes = min64(from->bytes, DIGESTED_BYTES);
    SB_TRY(RESERVE(&scratch, end, bytes));
    SB_TRY(file_read(from, from->bytes - bytes, end, bytes));
    r->digest = random_bits(r->digest, hash_span((span){end, bytes}));
    return SB_OK;
}

/* Every rank learns what the parts hold from the first, since a rank may have none of its own. */
static sb_status survey_first_part(recording *r)
{
    SCOPED_ARENA(scratch);
    tensor_file first;
    tensor dense = {0};
    SB_TRY(recording_open_part(&scratch, r->folder, 0, 0, &first));
    const char *mark = tensor_file_metadata(&first, MODEL_METADATA);
    r->for_model |= mark && strcmp(mark, "true") == 0;
    if (!r->for_model && !tensor_file_has(&first, "grad") && tensor_file_has(&first, "labels")) {
        return REFUSE("%s: has labels and no tensor \"grad\"; replay it with --model",
                      first.file->path);
    }
    if (r->for_model && tensor_file_has(&first, "dense")) {
        SB_TRY(tensor_find_floats(&first, "dense", 2, &dense));
    }
    r->dense_inputs = dense.columns;
    if (r->weights) {
        SB_TRY(add_to_digest(r->weights, r));
    }
    return add_to_digest(first.file->path, r);
}

sb_status recording_open(arena *memory, const char *folder, bool for_model, recording *r)
{
    *r = (recording){.folder = folder, .for_model = for_model};
    SB_TRY(count_files(r));
    SB_TRY(require_part(r, 0, 0));
    for (int64_t i = 0; i < r->step_count * r->part_count; i++) {
        SB_TRY(require_part(r, i / r->part_count, i % r->part_count));
    }
    SB_TRY(path_join(memory, folder, WEIGHTS_FILE, &r->weights));
    path_kind kind = PATH_ABSENT;
    SB_TRY(path_find(r->weights, &kind));
    r->weights = kind != PATH_ABSENT ? r->weights : NULL;
    return survey_first_part(r);
}
