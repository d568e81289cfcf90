/* Lays out tokens and pairs, and finds the way from one to the other. */
#include "nn/jagged.h"

static sb_status add_jagged(bump *memory, domain description, bag_layout bags, const domain **added)
{
    const domain *outer = description.outer;
    int64_t *offsets = NULL;
    domain *jagged = NULL;
    SB_TRY(BUMP(memory, offsets, outer->row_count + 1));
    SB_TRY(BUMP(memory, jagged, 1));
    offsets[0] = 0;
    for (int64_t row = 0; row < outer->row_count; row++) {
        range bag = rows_of_bag(bags, index_at(outer->first_sample, row));
        offsets[row + 1] = offsets[row] + range_size(bag);
    }
    *jagged = description;
    jagged->offsets = offsets;
    jagged->row_count = offsets[outer->row_count];
    *added = jagged;
    return SB_OK;
}

sb_status domain_of_tokens(bump *memory, const domain *outer, bag_layout bags, const domain **added)
{
    return add_jagged(memory, (domain){.outer = outer}, bags, added);
}

sb_status domain_of_pairs(bump *memory, const domain *outer, const domain *tokens,
                          const domain **added)
{
    return add_jagged(memory, (domain){.outer = outer, .tokens = tokens}, bags_of(tokens), added);
}

sb_status domain_with_bags(domain_finder *f, const domain *d, const domain *tokens,
                           const domain **found)
{
    *found = &f->samples;
    return is_grouped(d) && is_grouped(tokens->outer)
               ? domain_of_both(f, d, tokens->outer, INT64_MAX, found)
               : SB_OK;
}

sb_status domain_of_both_tokens(domain_finder *f, const domain *a, const domain *b,
                                const domain **found)
{
    const domain *bags = &f->samples;
    if (is_grouped(a->outer) && is_grouped(b->outer)) {
        SB_TRY(domain_of_all_groups(f, a->outer->row_of_sample, b->outer->row_of_sample, &bags));
    }
    *found = a;
    return bags == a->outer ? SB_OK : domain_of_tokens(f->memory, bags, bags_of(a), found);
}

sb_status index_of_tokens(bump *memory, const domain *tokens, bag_layout bags,
                          const uint32_t **index)
{
    const domain *outer = tokens->outer;
    uint32_t *rows = NULL;
    SB_TRY(BUMP(memory, rows, tokens->row_count));
    *index = rows;
    for (int64_t row = 0; row < outer->row_count; row++) {
        range bag = rows_of_bag(bags, index_at(outer->first_sample, row));
        for (int64_t token = bag.begin; token < bag.end; token++) {
            *rows++ = (uint32_t)token;
        }
    }
    return SB_OK;
}

/* The row of the outer domain whose run has this pair. */
static int64_t find_outer_row(const domain *pairs, int64_t pair)
{
    range rows = {0, pairs->outer->row_count};
    while (range_size(rows) > 1) {
        int64_t middle = rows.begin + range_size(rows) / 2;
        *(pairs->offsets[middle] <= pair ? &rows.begin : &rows.end) = middle;
    }
    return rows.begin;
}

bool pairs_next_run(const domain *pairs, range tile, pair_run *run)
{
    int64_t first = max64(tile.begin, run->pairs.end);
    if (first == tile.end) {
        return false;
    }
    int64_t row = first == tile.begin ? find_outer_row(pairs, first) : run->row.end;
    while (pairs->offsets[row + 1] == first) {
        row++;
    }
    int64_t token = tokens_of_row(pairs->tokens, pairs->outer, row).begin;
    token += first - pairs->offsets[row];
    int64_t count = min64(pairs->offsets[row + 1], tile.end) - first;
    *run = (pair_run){{row, row + 1}, {token, token + count}, {first, first + count}};
    return true;
}
