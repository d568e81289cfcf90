/* Writes a suggested job as YAML. Names and cells from the user's file are always escaped by the
 * YAML emitter, in comments too. */
#include "starter/job_text.h"

#include "base/writer.h"
#include "job/emit.h"
#include "starter/graph_section.h"
#include "starter/histories.h"
#include "starter/table_section.h"

/* The comment to put after a field of the data section, or NULL. */
static const char *comment_on(const evidence *e, const char *field_name)
{
    bool has_guess = false;
    for (int64_t i = 0; i < e->excerpt->label_count; i++) {
        has_guess |= e->labels[i].is_guess;
    }
    const struct {
        const char *field_name;
        const char *comment;
    } comments[] = {
        {"eval_fraction", "held out for evaluation; or name files under eval"},
        {"split_by", "the held-out rows are the latest"},
        {"missing", "read as empty cells"},
        {"history", "made from the rows with an earlier time"},
        {"lists", "each cell shows how it is split"},
        {e->excerpt->label_count > 1 ? "label" : "positive",
         has_guess ? "a guess: swap positive and negative if it is wrong" : NULL},
    };
    for (int i = 0; i < COUNT_OF(comments); i++) {
        if (strcmp(field_name, comments[i].field_name) == 0) {
            return comments[i].comment;
        }
    }
    return NULL;
}

static bool write_data(FILE *to, const suggested_job *job)
{
    const char *field_name = NULL;
    json_t *value = NULL;
    bool is_ok = fputs("data:\n", to) >= 0;
    json_object_foreach (job->data, field_name, value) {
        const char *comment = comment_on(job->evidence, field_name);
        fprintf(to, "  %s: ", field_name);
        is_ok = is_ok && yaml_write_value(to, json_incref(value));
        if (comment) {
            fprintf(to, "  # %s", comment);
        }
        fputc('\n', to);
    }
    return is_ok;
}

static bool write_label_remarks(FILE *to, const evidence *e)
{
    bool is_ok = true;
    for (const excerpt_label *l = e->labels; l < e->labels + e->excerpt->label_count; l++) {
        for (int64_t i = 0; i < l->remarks.count + (l->doubt != NULL); i++) {
            fputs("# Label ", to);
            is_ok = is_ok && yaml_write_value(to, json_string(l->name));
            fprintf(to, " %s.\n", i < l->remarks.count ? l->remarks.items[i] : l->doubt);
        }
    }
    return is_ok;
}

static bool write_remarks(FILE *to, const suggested_job *job)
{
    const evidence *e = job->evidence;
    bool is_ok = true;
    for (const role *r = e->roles; r < e->roles + e->excerpt->column_count; r++) {
        if (r->remark) {
            fputs(r->kind == KIND_LEFT_OUT ? "# Left out: " : "# Column ", to);
            is_ok = is_ok && yaml_write_value(to, json_string(r->column->name));
            fprintf(to, "%s %s.\n", r->kind == KIND_LEFT_OUT ? ", which" : "", r->remark);
        }
    }
    for (int64_t i = 0; i < job->unusable.count; i++) {
        fprintf(to, "# Left out: %s.\n", job->unusable.items[i]);
    }
    return is_ok;
}

/* Whether the rows have a time, and two columns that could be a user and an item. */
static bool is_log(const evidence *e)
{
    int64_t id_columns = 0;
    for (int64_t i = 0; i < e->excerpt->entity_count; i++) {
        const role *r = role_of(e, e->excerpt->entities[i]);
        id_columns += r->has_table && r->kind != KIND_LIST;
    }
    return e->excerpt->config->split_by && id_columns >= 2;
}

static bool write_model(FILE *to, const evidence *e, const data_facts *facts)
{
    if (!facts->has_attention && histories_exist(e)) {
        fputs("# To attend to histories instead of taking their mean, give init --attention.\n",
              to);
    } else if (!facts->has_attention && is_log(e)) {
        fputs(
            "# To attend to each user's earlier items, give init --history USER,ITEM --attention, "
            "with those columns' names.\n",
            to);
    }
    if (!facts->has_experts && e->excerpt->label_count > 1) {
        fputs("# The labels share all hidden layers. If they pull apart, give init --experts.\n",
              to);
    }
    if (facts->has_attention || facts->has_experts) {
        return graph_section_write(to, e, facts);
    }
    training_write_preset(to, facts);
    return true;
}

static bool write_job(FILE *to, const void *subject)
{
    const suggested_job *job = subject;
    const data_excerpt *x = job->evidence->excerpt;
    if (x->is_whole) {
        fprintf(to, "# From shardbag init, by all %" PRId64 " rows.\n", x->rows);
    } else {
        fprintf(to,
                "# From shardbag init, by an excerpt of %" PRId64 " rows among about %" PRId64
                ".\n",
                x->rows, x->total_rows);
    }
    bool is_ok = write_label_remarks(to, job->evidence) && write_remarks(to, job) &&
                 write_data(to, job) && table_section_write(to, job->evidence, &job->facts) &&
                 write_model(to, job->evidence, &job->facts);
    training_write(to, &job->facts);
    return is_ok;
}

sb_status job_text_write(arena *memory, const suggested_job *job, span *text)
{
    SCOPED_ARENA(scratch);
    const sb_job *read_back = NULL;
    SB_TRY(write_to_text(memory, write_job, job, text));
    return job_parse(&scratch, "the suggested job", *text, NULL, &read_back);
}
