/* Most of these would make the eval metrics lie. */
#include "data/warnings.h"

#include "core/file.h"
#include "core/numbers.h"

static const double SUSPECT_UNSEEN_SHARE = 0.95;

/* The first file that is in both lists, or NULL. */
static sb_status find_shared_file(name_list train, name_list eval, const char **shared)
{
    SCOPED_ARENA(scratch);
    dictionary trained = {0};
    for (int64_t i = 0; i < train.count; i++) {
        int64_t number = 0;
        SB_TRY(dictionary_add(&scratch, &trained, span_of(path_identity(train.items[i]).text),
                              &number));
    }
    *shared = NULL;
    for (int64_t i = 0; i < eval.count && !*shared; i++) {
        if (dictionary_find(&trained, span_of(path_identity(eval.items[i]).text)) >= 0) {
            *shared = eval.items[i];
        }
    }
    return SB_OK;
}

static bool reads_label_as_input(name_list columns)
{
    for (int64_t i = 1; i < columns.count; i++) {
        if (span_equals_folded(span_of(columns.items[i]), span_of(columns.items[0]))) {
            return true;
        }
    }
    return false;
}

sb_status warnings_find(arena *memory, const encoder *e, name_list train_files,
                        name_list eval_files, name_list *warnings)
{
    SB_TRY(RESERVE(memory, warnings->items, 3 + 2 * e->input_count));
    const char **next = warnings->items;
    const char *shared = NULL;
    SB_TRY(find_shared_file(train_files, eval_files, &shared));
    if (shared) {
        SB_TRY(arena_print(memory, next++, "%s is both trained and evaluated on", shared));
    }
    if (e->first_dense > 0 && reads_label_as_input(e->columns)) {
        SB_TRY(
            arena_print(memory, next++, "the label \"%s\" is also an input", e->columns.items[0]));
    }
    if (e->first_long_row) {
        SB_TRY(arena_print(memory, next++,
                           "%s: a quoted cell runs over several lines, which are read as one row",
                           e->first_long_row));
    }
    for (int64_t i = 0; i < e->input_count; i++) {
        const input *in = &e->inputs[i];
        if (in->hashed_reals > 0 && e->first_dense == 0) {
            SB_TRY(arena_print(memory, next++,
                               "\"%s\": some ids end in .0, and 7.0 is hashed to another row than "
                               "7; were they written so for training?",
                               e->keys[i]));
        }
        if (in->unknown_training_ids > 0) {
            SB_TRY(
                arena_print(memory, next++,
                            "\"%s\": %" PRId64
                            " training values are not in the given vocabulary, and share its row 0",
                            e->keys[i], in->unknown_training_ids));
        }
        if ((double)in->unseen_ids > SUSPECT_UNSEEN_SHARE * (double)in->eval_ids) {
            SB_TRY(arena_print(memory, next++,
                               "\"%s\": %" PRId64 " of %" PRId64 " eval values are not in the "
                               "training data; are they written another way, such as 7.0 for 7?",
                               e->keys[i], in->unseen_ids, in->eval_ids));
        }
    }
    warnings->count = next - warnings->items;
    return SB_OK;
}
