/* A greedy search. Work is counted in inputs multiplied: a part takes its rows times its width. The
 * inputs come with the finest domain first, so that a user's id starts the part that the user's
 * other features then join at no cost. */
#include "nn/ops/split.h"

#include <stdlib.h>

/* An input is worth trying if its groups are at most this share of the rows. */
enum { LEAST_ROWS_PER_GROUP = 2 };

/* Copying and packing a weight takes about as long as this many copies between domains. */
enum { COPIES_PER_PACKING = 2 };

/* The inputs that stay in the output's domain are part 0, until the parts are numbered anew. */
enum { REST = 0 };

typedef struct candidate {
    const domain *domain;
    int64_t width;
    int64_t input;
} candidate;

typedef struct search {
    domain_finder *finder;
    int64_t rows;      /* of the output */
    int64_t part_cost; /* the work that a part's copy into the output is worth */
    int64_t widths[MAX_PARTS];
    split *split;
} search;

static int finest_first(const void *first, const void *second)
{
    const candidate *a = first;
    const candidate *b = second;
    int64_t order = b->domain->row_count - a->domain->row_count;
    order = order ? order : a->input - b->input;
    return (order > 0) - (order < 0);
}

static void assign(search *s, candidate c, int64_t part, const domain *d)
{
    s->split->domains[part] = d;
    s->split->part_of_input[c.input] = (uint8_t)part;
    s->widths[part] += c.width;
    s->widths[REST] -= c.width;
}

/* Puts the input where it adds the least work: in the rest, in a part, or in a new one. A new part
 * is started even if it does not pay yet, since later inputs may join it. */
static sb_status place(search *s, candidate c)
{
    bool can_start = s->split->part_count < MAX_PARTS;
    int64_t least = c.width * s->rows;
    least = can_start ? min64(least, c.width * c.domain->row_count + s->part_cost) : least;
    int64_t best = REST;
    const domain *best_domain = c.domain;
    for (int64_t part = REST + 1; part < s->split->part_count; part++) {
        if (!domain_mostly_refines(s->finder, s->split->domains[part], c.domain)) {
            continue;
        }
        const domain *both = NULL;
        int64_t before = s->widths[part] * s->split->domains[part]->row_count;
        int64_t most_rows = (before + least - 1) / (s->widths[part] + c.width);
        SB_TRY(domain_of_both(s->finder, s->split->domains[part], c.domain, most_rows, &both));
        if (is_grouped(both)) {
            least = (s->widths[part] + c.width) * both->row_count - before;
            best = part;
            best_domain = both;
        }
    }
    best = best == REST && can_start ? s->split->part_count++ : best;
    if (best != REST) {
        assign(s, c, best, best_domain);
    }
    return SB_OK;
}

static int64_t saving_of(const search *s, int64_t part)
{
    return s->widths[part] * (s->rows - s->split->domains[part]->row_count) - s->part_cost;
}

/* Returns parts that do not pay to the rest, and all of them if together they do not pay for
 * `cost`. The rest becomes the last part. */
static void keep_what_pays(const search *s, int64_t input_count, int64_t cost)
{
    const split found = *s->split;
    int64_t saving = -cost;
    for (int64_t part = REST + 1; part < found.part_count; part++) {
        saving += max64(saving_of(s, part), 0);
    }
    bool is_kept[MAX_PARTS] = {false};
    bool has_rest = s->widths[REST] > 0;
    for (int64_t part = REST + 1; part < found.part_count; part++) {
        is_kept[part] = saving > 0 && saving_of(s, part) > 0;
        has_rest |= !is_kept[part];
    }
    uint8_t numbers[MAX_PARTS] = {0};
    uint8_t count = 0;
    for (int64_t part = REST + 1; part < found.part_count; part++) {
        if (is_kept[part]) {
            s->split->domains[count] = found.domains[part];
            numbers[part] = count++;
        }
    }
    s->split->domains[count] = found.domains[REST];
    s->split->part_count = count + has_rest;
    for (uint8_t *part = found.part_of_input; part < found.part_of_input + input_count; part++) {
        *part = is_kept[*part] ? numbers[*part] : count;
    }
}

/* The width of the inputs that may have groups bounds the saving, before any is searched. */
static bool may_pay(const search *s, value_list inputs, const domain *whole, int64_t cost)
{
    int64_t width = 0;
    for (int64_t i = 0; i < inputs.count; i++) {
        width += inputs.items[i]->domain == whole ? 0 : value_width(inputs.items[i]);
    }
    return inputs.count > 1 && width * (s->rows - 1) > cost + s->part_cost;
}

sb_status split_inputs(program *p, value_list inputs, const domain *whole, split *s)
{
    /* The copy stands against a layer's three products. */
    int64_t copy_cost = p->pass->products->products_per_copy / 3;
    search parts = {&p->domains, whole->row_count, copy_cost * whole->row_count, .split = s};
    *s = (split){1, .domains = {whole}};
    SB_TRY(BUMP(&p->memory, s->part_of_input, inputs.count));
    for (int64_t i = 0; i < inputs.count; i++) {
        s->part_of_input[i] = REST;
        parts.widths[REST] += value_width(inputs.items[i]);
    }
    int64_t cost = parts.part_cost + COPIES_PER_PACKING * copy_cost * parts.widths[REST];
    if (p->pass->keeps_layers_whole || !may_pay(&parts, inputs, whole, cost)) {
        return SB_OK;
    }
    candidate *candidates = NULL;
    int64_t count = 0;
    SB_TRY(BUMP(&p->memory, candidates, inputs.count));
    for (int64_t i = 0; i < inputs.count; i++) {
        candidates[count] = (candidate){.width = value_width(inputs.items[i]), i};
        SB_TRY(program_domain(p, inputs.items[i], &candidates[count].domain));
        count += candidates[count].domain->row_count * LEAST_ROWS_PER_GROUP <= parts.rows;
    }
    qsort(candidates, (size_t)count, sizeof *candidates, finest_first);
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(place(&parts, candidates[i]));
    }
    keep_what_pays(&parts, inputs.count, cost);
    return SB_OK;
}
