/* A domain says what the rows of a value are. It has a row for each
 *
 *     sample
 *     group   of samples that share all that the value depends on
 *     token   which is an id in a distinct bag of an unpooled feature
 *     pair    of a sample or a group, and a token of its bag
 *
 * The last two are jagged (jagged.h). This file finds groups. */
#ifndef SB_NN_DOMAINS_H
#define SB_NN_DOMAINS_H

#include "base/bump.h"
#include "base/numbers.h"

/* Groups are numbered in the order of their first samples. */
typedef struct domain {
    int64_t row_count;
    const uint32_t *row_of_sample; /* this and the next are NULL but for groups */
    const uint32_t *first_sample;  /* of each row */
    const struct domain *older;

    /* A jagged domain has a run of rows for each row of `outer`. For tokens that is a bag. */
    const struct domain *outer;
    const int64_t *offsets;      /* where each run starts, and the last ends */
    const struct domain *tokens; /* that pairs are made with, or NULL */
} domain;

static inline bool is_grouped(const domain *d)
{
    return d->row_of_sample != NULL;
}

static inline bool is_of_pairs(const domain *d)
{
    return d->tokens != NULL;
}

static inline bool is_of_tokens(const domain *d)
{
    return d->outer && !is_of_pairs(d);
}

/* Finds the domains of some samples. Wherever groups are too many to pay, it gives `samples`. */
typedef struct domain_finder {
    bump *memory;
    domain samples;
    int64_t most_groups; /* 0 if it does not search */
    const domain *newest;
    uint32_t *row_of_sample; /* this and the rest are scratch for one search, made by the first */
    uint32_t *first_sample;
    uint64_t *keys;
    uint32_t *slots;
} domain_finder;

domain_finder domain_finder_of(bump *memory, int64_t sample_count, int64_t most_groups);

/* The groups of samples that have the same bag. */
sb_status domain_of_bags(domain_finder *f, const uint32_t *bag_of_sample, const domain **found);

/* The groups of samples that agree in both lists, however little they save. */
sb_status domain_of_all_groups(domain_finder *f, const uint32_t *a, const uint32_t *b,
                               const domain **found);

/* The groups of samples whose rows have the same bits. */
sb_status domain_of_numbers(domain_finder *f, sb_matrix numbers, const domain **found);

/* The groups of samples that are together in both domains, unless there are more than `most`. */
sb_status domain_of_both(domain_finder *f, const domain *a, const domain *b, int64_t most,
                         const domain **found);

/* A guess from a few samples: whether most of those that are together in `fine` are together in
 * `coarse` too, as a user's samples are in the user's country. Both have groups. */
bool domain_mostly_refines(const domain_finder *f, const domain *fine, const domain *coarse);

#endif
