/* Compares what the dense layers of two jobs read and predict. */
#include "run/train/stale_tensors.h"

#include "base/numbers.h"
#include "job/change.h"
#include "job/rewiring.h"

static const char CHECKPOINT[] = "the checkpoint";

typedef struct finder {
    arena *memory;
    const sb_job *saved;
    const sb_job *job;
    const dictionary *fresh_tables;
    stale_tensors *found;
} finder;

static sb_status add_names(arena *memory, dictionary *to, name_list names)
{
    for (int64_t i = 0; i < names.count; i++) {
        SB_TRY(dictionary_add(memory, to, span_of(names.items[i]), &(int64_t){0}));
    }
    return SB_OK;
}

/* Takes over a difference between the jobs, and adds the layers that it spoils to `set`. */
static sb_status spoil_layers(const finder *f, sb_status difference, const char *what,
                              dictionary *set, name_list layers)
{
    const char *reason = NULL;
    if (sb_status_code(difference) != SB_ERROR_INPUT) {
        return difference;
    }
    sb_status status =
        arena_print(f->memory, &reason, "%s (%s)", what, sb_status_message(difference));
    sb_status_free(difference);
    SB_TRY(status);
    SB_TRY(names_add(f->memory, &f->found->reasons, reason));
    return add_names(f->memory, set, layers);
}

/* Prepares a copy of either job for comparing a preset's inputs. Tables that are not kept become
 * one placeholder, so that only their positions count. Those at the end shift no other table's
 * columns, and are left out. */
static sb_status blank_fresh_tables(const finder *f, const dictionary *names, sb_job *job)
{
    table_list all = job->tables;
    job->tables = (table_list){0};
    SB_TRY(RESERVE(f->memory, job->tables.items, all.count));
    for (int64_t t = 0; t < all.count; t++) {
        span name = span_of(all.items[t].table.name);
        bool is_kept =
            dictionary_find(names, name) >= 0 && dictionary_find(f->fresh_tables, name) < 0;
        job->tables.items[t] =
            is_kept ? all.items[t] : (table_config){.table.name = "another table"};
        job->tables.count = is_kept ? t + 1 : job->tables.count;
    }
    return SB_OK;
}

static sb_status check_same_interaction(const finder *f)
{
    sb_job saved = *f->saved;
    sb_job job = *f->job;
    dictionary names = {0};
    SB_TRY(table_names_index(f->memory, f->job, &names));
    SB_TRY(blank_fresh_tables(f, &names, &saved));
    SB_TRY(blank_fresh_tables(f, &names, &job));
    SB_TRY(job_check_same_features(&saved, CHECKPOINT, &job));
    return job_check_same_model_type(&saved, CHECKPOINT, &job);
}

static sb_status compare_preset(const finder *f)
{
    const char *first_top = f->job->model.top.count > 1 ? "over_arch.model.0._mlp.0._linear.weight"
                                                        : "over_arch.model.1.weight";
    const char *after_tables[] = {"inter_arch.crossnet.kernels", "inter_arch.crossnet.V_kernels",
                                  "inter_arch.crossnet.W_kernels", "inter_arch.crossnet.bias",
                                  first_top};
    const char *after_dense[] = {"dense_arch.model._mlp.0._linear"};
    const char *last[] = {"over_arch.model.1"};
    SB_TRY(spoil_layers(f, check_same_interaction(f),
                        "the layers after the tables would get other inputs", &f->found->stale,
                        (name_list){after_tables, COUNT_OF(after_tables)}));
    SB_TRY(spoil_layers(f, job_check_same_dense(f->saved, CHECKPOINT, f->job),
                        "the first bottom layer would get other inputs", &f->found->stale,
                        (name_list){after_dense, 1}));
    return spoil_layers(f, job_check_same_meanings(f->saved, CHECKPOINT, f->job),
                        "the last layer was trained on labels of another meaning",
                        &f->found->cleared, (name_list){last, 1});
}

static sb_status compare_graph(const finder *f)
{
    const head_list *heads = &f->job->model.heads;
    rewiring changed;
    SB_TRY(rewiring_find(f->memory, f->saved, f->job, f->fresh_tables, &changed));
    SB_TRY(add_names(f->memory, &f->found->stale, changed.layers));
    SB_TRY(names_add_all(f->memory, &f->found->reasons, changed.reasons));
    for (int64_t i = 0; i < heads->count; i++) {
        const char *output = NULL;
        const char *what = NULL;
        SB_TRY(head_layer_name(f->memory, i, heads->items[i].widths.count, &output));
        SB_TRY(arena_print(f->memory, &what,
                           "the output of head %" PRId64 " is for a label of another meaning", i));
        SB_TRY(spoil_layers(f, job_check_same_meaning(f->saved, CHECKPOINT, f->job, i), what,
                            &f->found->cleared, (name_list){&output, 1}));
    }
    return SB_OK;
}

sb_status stale_tensors_find(arena *memory, const sb_job *saved, const sb_job *job,
                             const dictionary *fresh_tables, stale_tensors *found)
{
    finder f = {memory, saved, job, fresh_tables, found};
    *found = (stale_tensors){0};
    return job->model.type == MODEL_GRAPH ? compare_graph(&f) : compare_preset(&f);
}

static bool holds_tensor(const dictionary *set, const char *name)
{
    const char *dot = strrchr(name, '.');
    return dictionary_find(set, span_of(name)) >= 0 ||
           (dot && dictionary_find(set, (span){name, dot - name}) >= 0);
}

bool tensor_is_stale(const stale_tensors *found, const char *name)
{
    return holds_tensor(&found->stale, name) || tensor_is_cleared(found, name);
}

bool tensor_is_cleared(const stale_tensors *found, const char *name)
{
    return holds_tensor(&found->cleared, name);
}
