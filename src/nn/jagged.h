/* The jagged domains: tokens, and pairs with them. Nothing is padded. */
#ifndef SB_NN_JAGGED_H
#define SB_NN_JAGGED_H

#include "nn/domains.h"

/* The bags of an unpooled feature, as a finder's samples have them. */
typedef struct bag_layout {
    const uint32_t *bag_of_sample; /* NULL for the identity */
    const int64_t *offsets;        /* NULL in a pass that is only planned, whose bags are empty */
} bag_layout;

static inline range rows_of_bag(bag_layout bags, int64_t sample)
{
    int64_t bag = index_at(bags.bag_of_sample, sample);
    return bags.offsets ? (range){bags.offsets[bag], bags.offsets[bag + 1]} : (range){0, 0};
}

static inline bag_layout bags_of(const domain *tokens)
{
    return (bag_layout){tokens->outer->row_of_sample, tokens->offsets};
}

/* The tokens in the bag of a sample or a group. */
static inline range tokens_of_row(const domain *tokens, const domain *outer, int64_t row)
{
    return rows_of_bag(bags_of(tokens), index_at(outer->first_sample, row));
}

/* The runs of these rows of the outer domain. */
static inline range jagged_rows(const domain *jagged, range outer_rows)
{
    return (range){jagged->offsets[outer_rows.begin], jagged->offsets[outer_rows.end]};
}

/* The tokens of a feature, once for each row of `outer`. The samples of a row share their bag. */
sb_status domain_of_tokens(bump *memory, const domain *outer, bag_layout bags,
                           const domain **added);

/* The same for pairs. */
sb_status domain_of_pairs(bump *memory, const domain *outer, const domain *tokens,
                          const domain **added);

/* The groups of `d` that also share their bag, if those pay, and else the samples. */
sb_status domain_with_bags(domain_finder *f, const domain *d, const domain *tokens,
                           const domain **found);

/* Tokens in which the values of both are known, with the lengths of `a`. */
sb_status domain_of_both_tokens(domain_finder *f, const domain *a, const domain *b,
                                const domain **found);

/* For each of the tokens, its row in a matrix that has these bags. */
sb_status index_of_tokens(bump *memory, const domain *tokens, bag_layout bags,
                          const uint32_t **index);

/* Consecutive pairs of one sample or group. */
typedef struct pair_run {
    range row; /* that one, in the outer domain */
    range tokens;
    range pairs;
} pair_run;

/* Steps through the runs within a tile of pairs. `*run` starts as zero. */
bool pairs_next_run(const domain *pairs, range tile, pair_run *run);

#endif
