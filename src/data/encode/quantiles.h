/* Samples a column's values, cuts them at their quantiles, and places a value among the cuts. */
#ifndef SB_DATA_ENCODE_QUANTILES_H
#define SB_DATA_ENCODE_QUANTILES_H

#include "base/hash_index.h"
#include "base/text.h"

/* A value, and how often it has come with one level. */
typedef struct counted_value {
    double value;
    int64_t level;
    int64_t count;
} counted_value;

/* Each occurrence of a value draws a *level*, of which each is half as likely as the one below. The
 * sample has all occurrences from its own level up, which is the lowest at which they fit. So it
 * does not depend on the order of adding, and a column with few distinct values is counted whole.
 */
typedef struct value_sample {
    int64_t limit; /* on the number of items */
    int64_t level;
    hash_index index; /* of the items */
    counted_value *items;
} value_sample;

/* An empty sample, with room enough to cut it into so many parts. */
value_sample value_sample_for(int64_t parts);

/* `draw` is random bits that belong to this occurrence. NaN is skipped. */
sb_status value_sample_add(arena *memory, value_sample *s, double value, uint64_t draw);

/* The bytes that value_sample_merge takes, which lie in the sample. They come with its level. */
span value_sample_items(const value_sample *s);
sb_status value_sample_merge(arena *memory, value_sample *s, int64_t level, span items);

/* Both cut the finite values into parts of about equal counts. A value that is more frequent than
 * that counts as just one part. If there are too few values, each is an edge, and the greatest is
 * repeated. The sample is spent afterwards. */

/* Gives `pieces` + 1 edges, from the least value to the greatest, and the mean of each piece's
 * input over the sample. */
sb_status quantiles_find_pieces(value_sample *s, int64_t pieces, double *edges, float *means);

/* Gives the greatest value of each bucket. */
void quantiles_find_buckets(value_sample *s, int64_t buckets, double *bounds);

/* Input k rises from 0 at edge k to 1 at edge k + 1, and is always 0 if those are equal. The value
 * is not NaN. */
void pieces_fill(const double *edges, int64_t pieces, double value, float *inputs);

/* The first bucket whose bound is not below the value, or else that of the greatest bound. */
int64_t bucket_of(const double *bounds, int64_t buckets, double value);

#endif
