/* Checks the names in a graph: of its blocks, of their inputs, and of its heads' labels. */
#include "job/wiring.h"

#include "job/dense.h"
#include "job/labels.h"

static sb_status find_label(const data_config *data, const char *name, int64_t *number)
{
    *number = 0;
    if (!name) {
        return data_label_count(data) == 1
                   ? SB_OK
                   : REFUSE("the job has several labels, so a head needs one, as in label: %s",
                            data_label(data, 0).name);
    }
    if (!data_label(data, 0).name) {
        return REFUSE("the head has label \"%s\", and the job names no label; add it to "
                      "data.label, or leave it out of the head",
                      name);
    }
    int64_t least = INT64_MAX;
    for (int64_t i = 0; i < data_label_count(data); i++) {
        const char *known = data_label(data, i).name;
        int64_t distance = strcmp(known, name) ? edit_distance(span_of(name), span_of(known)) : -1;
        if (distance < least) {
            least = distance;
            *number = i;
        }
    }
    return least < 0 ? SB_OK
                     : REFUSE("the head has the unknown label \"%s\"; the nearest is \"%s\"", name,
                              data_label(data, *number).name);
}

sb_status wiring_match_heads(const data_config *data, model_config *model)
{
    head_list *heads = &model->heads;
    head_config ordered[SB_MAX_LABELS] = {0};
    for (const head_config *head = heads->items; head < heads->items + heads->count; head++) {
        int64_t number = 0;
        SB_TRY(status_at(find_label(data, head->label, &number), "%s", head->place));
        if (ordered[number].place) {
            return REFUSE("%s: this head's label already has the head at %s; keep one", head->place,
                          ordered[number].place);
        }
        ordered[number] = *head;
    }
    for (int64_t i = 0; i < data_label_count(data); i++) {
        if (!ordered[i].place) {
            return REFUSE("%s: model: label \"%s\" has no head; add one to heads", model->place,
                          data_label(data, i).name);
        }
    }
    ordered[0].label = heads->count > 1 ? ordered[0].label : NULL;
    memcpy(heads->items, ordered, (size_t)heads->count * sizeof *ordered);
    return SB_OK;
}

sb_status block_names_index(arena *memory, const model_config *model, dictionary *names)
{
    for (int64_t i = 0; i < model->blocks.count; i++) {
        const block_config *block = &model->blocks.items[i];
        SB_TRY(status_at(dictionary_add_unique(memory, names, block->name, "block"), "%s",
                         block->place));
    }
    return SB_OK;
}

typedef struct wiring {
    const block_config *blocks;
    dictionary names;
    bool *is_read; /* for each block */
} wiring;

static sb_status check_not_blocks(const wiring *w, const char *const *names, int64_t count,
                                  const char *what)
{
    for (int64_t i = 0; i < count; i++) {
        int64_t number = dictionary_find(&w->names, span_of(names[i]));
        if (number >= 0) {
            return REFUSE("%s: block \"%s\": that name already stands for %s; rename the block",
                          w->blocks[number].place, names[i], what);
        }
    }
    return SB_OK;
}

static sb_status check_block_names(const wiring *w, const sb_job *job)
{
    dense_list dense = data_dense_stated(&job->data);
    SB_TRY(check_not_blocks(w, (const char *[]){ALL_DENSE}, 1, "all dense columns"));
    for (int64_t t = 0; t < job->tables.count; t++) {
        const sb_table *table = &job->tables.items[t].table;
        SB_TRY(check_not_blocks(w, table->features, table->feature_count, "a feature"));
    }
    for (int64_t i = 0; i < dense.count; i++) {
        SB_TRY(check_not_blocks(w, &dense.items[i].column, 1, "a dense column"));
    }
    return SB_OK;
}

/* `reader` is the number of the block that has these inputs. A head comes after all blocks. */
static sb_status check_inputs(wiring *w, name_list inputs, int64_t reader)
{
    SCOPED_ARENA(scratch);
    dictionary seen = {0};
    for (int64_t i = 0; i < inputs.count; i++) {
        SB_TRY(dictionary_add_unique(&scratch, &seen, inputs.items[i], "input"));
        int64_t number = dictionary_find(&w->names, span_of(inputs.items[i]));
        if (number == reader) {
            return REFUSE("reads itself; a block may read only earlier blocks");
        }
        if (number > reader) {
            return REFUSE("reads the later block \"%s\"; move that one before it", inputs.items[i]);
        }
        if (number >= 0) {
            w->is_read[number] = true;
        }
    }
    return SB_OK;
}

static sb_status check_keys(const wiring *w, name_list keys)
{
    SCOPED_ARENA(scratch);
    dictionary seen = {0};
    for (int64_t i = 0; i < keys.count; i++) {
        SB_TRY(dictionary_add_unique(&scratch, &seen, keys.items[i], "key"));
        if (dictionary_find(&w->names, span_of(keys.items[i])) >= 0) {
            return REFUSE(
                "key \"%s\" is a block, which gives one vector; keys are features, with a "
                "vector for each id",
                keys.items[i]);
        }
    }
    return SB_OK;
}

static sb_status check_block(wiring *w, int64_t number)
{
    SB_TRY(check_inputs(w, w->blocks[number].inputs, number));
    return check_keys(w, w->blocks[number].keys);
}

/* An input that is no block, and is the name but for a slip; or else `found`. */
static const char *find_misspelling(const wiring *w, name_list inputs, const char *name,
                                    const char *found)
{
    enum { SLIP = 2 };
    for (int64_t i = 0; !found && i < inputs.count; i++) {
        span input = span_of(inputs.items[i]);
        int64_t distance = edit_distance(input, span_of(name));
        bool is_near = distance <= SLIP && 2 * distance < input.length;
        found = is_near && dictionary_find(&w->names, input) < 0 ? inputs.items[i] : NULL;
    }
    return found;
}

static sb_status refuse_unread(const wiring *w, const model_config *model, int64_t number)
{
    const block_config *block = &w->blocks[number];
    const char *near = NULL;
    for (int64_t i = number + 1; i < model->blocks.count; i++) {
        near = find_misspelling(w, w->blocks[i].inputs, block->name, near);
    }
    for (int64_t i = 0; i < model->heads.count; i++) {
        near = find_misspelling(w, model->heads.items[i].inputs, block->name, near);
    }
    return status_at(near ? REFUSE("nothing reads it; is the input \"%s\" meant to?", near)
                          : REFUSE("nothing reads it; list it among the inputs of a later block or "
                                   "a head, or remove it"),
                     "%s: block \"%s\"", block->place, block->name);
}

sb_status wiring_check(const sb_job *job)
{
    SCOPED_ARENA(scratch);
    const model_config *model = &job->model;
    wiring w = {.blocks = model->blocks.items};
    SB_TRY(RESERVE(&scratch, w.is_read, model->blocks.count));
    SB_TRY(block_names_index(&scratch, model, &w.names));
    SB_TRY(check_block_names(&w, job));
    for (int64_t i = 0; i < model->blocks.count; i++) {
        SB_TRY(
            status_at(check_block(&w, i), "%s: block \"%s\"", w.blocks[i].place, w.blocks[i].name));
    }
    for (int64_t i = 0; i < model->heads.count; i++) {
        const head_config *head = &model->heads.items[i];
        SB_TRY(status_at(check_inputs(&w, head->inputs, model->blocks.count), "%s: head",
                         head->place));
    }
    for (int64_t i = 0; i < model->blocks.count; i++) {
        SB_TRY(w.is_read[i] ? SB_OK : refuse_unread(&w, model, i));
    }
    return SB_OK;
}

static bool lists(name_list inputs, const char *name)
{
    bool found = false;
    for (int64_t i = 0; i < inputs.count; i++) {
        found |= strcmp(inputs.items[i], name) == 0;
    }
    return found;
}

bool graph_reads(const model_config *model, const char *name)
{
    bool reads = false;
    for (int64_t i = 0; i < model->blocks.count; i++) {
        reads |= lists(model->blocks.items[i].inputs, name);
    }
    for (int64_t i = 0; i < model->heads.count; i++) {
        reads |= lists(model->heads.items[i].inputs, name);
    }
    return reads;
}

bool graph_reads_as_key(const model_config *model, const char *name)
{
    bool reads = false;
    for (int64_t i = 0; i < model->blocks.count; i++) {
        reads |= lists(model->blocks.items[i].keys, name);
    }
    return reads;
}
