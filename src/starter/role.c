/* What the files that judge columns share. */
#include "starter/role.h"

#include "starter/quoting.h"

/* With fewer, all may differ by chance. */
enum { MIN_OCCURRENCES = 20 };

sb_status role_warn(const evidence *e, role *r, const char *before, span text, const char *after)
{
    const char *quoted = NULL;
    SB_TRY(quote_text(e->memory, text, &quoted));
    r->is_warning = true;
    return arena_print(e->memory, &r->remark, "%s%s%s", before, quoted, after);
}

value_facts role_value_facts(const role *r)
{
    const counted_values *values = r->kind == KIND_LIST ? &r->items.distinct : &r->column->values;
    value_facts facts = {.is_dense = r->is_dense,
                         .label_evidence = r->kind == KIND_LIST ? INFINITY : r->label_evidence};
    for (int64_t i = r->kind == KIND_LIST ? 0 : EMPTY_VALUE + 1; i < values->words.count; i++) {
        facts.occurrences += values->counts[i];
        facts.distinct++;
        facts.rare += values->counts[i] == 1;
    }
    facts.distinct = r->kind == KIND_NUMBER ? r->order.distinct : facts.distinct;
    return facts;
}

/* The share of repeats grows with the rows. A few come from rows that were saved twice. */
bool values_repeat(const data_excerpt *x, int64_t distinct, int64_t occurrences)
{
    double repeats = (double)(occurrences - distinct) * (double)x->total_rows / (double)x->rows;
    return occurrences < MIN_OCCURRENCES || repeats > 0.02 * (double)occurrences;
}
