/* Writes a suggested job as YAML. Names and cells from the user's file are always escaped by the
 * YAML emitter, in comments too. */
#include "starter/job_text.h"

#include "base/writer.h"
#include "job/emit.h"
#include "starter/training.h"

enum { HASHED_ROWS = 1000000 };

/* The comment to put after a field of the data section, or NULL. */
static const char *remark_on(const suggested_job *job, const char *field_name)
{
    const struct {
        const char *field_name;
        const char *remark;
    } remarks[] = {
        {"eval_fraction", "held out for evaluation; or name files under eval"},
        {"missing", "read as empty cells"},
        {"standardize", "after sign(x) ln(1 + |x|)"},
        {"positive", job->guessed_labels ? "a guess: swap the two if it is wrong" : NULL},
    };
    for (int i = 0; i < COUNT_OF(remarks); i++) {
        if (strcmp(field_name, remarks[i].field_name) == 0) {
            return remarks[i].remark;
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
        const char *remark = remark_on(job, field_name);
        fprintf(to, "  %s: ", field_name);
        is_ok = is_ok && yaml_write_value(to, json_incref(value));
        if (remark) {
            fprintf(to, "  # %s", remark);
        }
        fputc('\n', to);
    }
    return is_ok;
}

static bool write_left_out(FILE *to, const suggested_job *job)
{
    const file_sample *s = job->sample;
    bool is_ok = true;
    for (int64_t i = 1; i < s->names.count; i++) {
        if (job->roles[i].left_out) {
            fputs("# Left out: ", to);
            is_ok = is_ok && yaml_write_value(to, json_string(s->names.items[i]));
            fprintf(to, ", which is %s%s.\n", job->roles[i].left_out,
                    s->is_whole ? "" : " in the sample");
        }
    }
    for (int64_t i = 0; i < job->unusable.count; i++) {
        fprintf(to, "# Left out: %s.\n", job->unusable.items[i]);
    }
    return is_ok;
}

static data_facts facts_of(const suggested_job *job)
{
    const file_sample *s = job->sample;
    data_facts facts = {.rows = s->rows, .sampled_rows = s->rows, .is_whole = s->is_whole};
    facts.has_eval =
        json_object_get(job->data, "eval") || json_object_get(job->data, "eval_fraction");
    for (int64_t i = 1; i < s->names.count; i++) {
        facts.dense_count += job->roles[i].is_dense;
        facts.table_count += job->roles[i].has_table;
    }
    return facts;
}

static json_t *table_of(const data_facts *data, const column_sample *c, role r)
{
    value_facts values = {c->items, c->distinct.count, sample_rare_items(c), r.is_dense,
                          .is_hashed = r.is_hashed};
    json_t *table = training_add_table_keys(json_pack("{s:s}", "name", c->name), data, &values);
    if (r.is_hashed) {
        table = json_put(table, "rows", json_integer(HASHED_ROWS));
    }
    if (c->separator.length == 0) {
        return table;
    }
    if (!c->own_separator) {
        table = json_put(table, "list_separator", json_string(c->separator.data));
    }
    table = json_put(table, "pooling", json_string("mean"));
    return json_put(table, "bag_size",
                    json_real(ceil(10 * (double)c->items / (double)data->sampled_rows) / 10));
}

static bool write_table(FILE *to, const data_facts *data, const column_sample *c, role r)
{
    fputs("  - ", to);
    bool is_ok = yaml_write_value(to, table_of(data, c, r));
    fprintf(to, "  # %s%s%" PRId64 " value%s%s%s", c->separator.length ? "lists, of " : "",
            c->distinct.count == MAX_DISTINCT ? "over " : "", c->distinct.count,
            plural(c->distinct.count), r.is_hashed ? ", hashed" : "",
            r.is_dense ? ", and a dense input too" : "");
    if (r.is_nearly_numeric && json_is_utf8(c->other_text)) {
        fputs("; mostly numbers, but not dense because of cells such as ", to);
        is_ok = is_ok && yaml_write_value(to, json_string(c->other_text));
        if (c->odd_numbers > 0) {
            fputs(": remove thousands marks, or give init --set data.decimal_mark", to);
        }
    }
    return fputc('\n', to) != EOF && is_ok;
}

static bool write_job(FILE *to, const void *subject)
{
    const suggested_job *job = subject;
    const file_sample *s = job->sample;
    data_facts facts = facts_of(job);
    fprintf(to, "# From shardbag init, by %s %" PRId64 " rows of one file.\n",
            s->is_whole ? "all" : "the first", s->rows);
    bool is_ok = write_left_out(to, job) && write_data(to, job);
    fputs("# A table with no rows has a vocabulary; values seen under min_count times share one "
          "row.\n"
          "tables:\n",
          to);
    for (int64_t i = 1; i < s->names.count; i++) {
        if (job->roles[i].has_table) {
            is_ok = is_ok && write_table(to, &facts, &s->columns[i], job->roles[i]);
        }
    }
    training_write(to, &facts);
    return is_ok;
}

sb_status job_text_write(arena *memory, const suggested_job *job, span *text)
{
    SCOPED_ARENA(scratch);
    const sb_job *read_back = NULL;
    SB_TRY(write_to_text(memory, write_job, job, text));
    return job_parse(&scratch, "the suggested job", *text, NULL, &read_back);
}
