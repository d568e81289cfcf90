/* Reduces the ranks' moments: first their sums, and then their squares about the common mean. */
#include "data/load/moments.h"

#include "comm/agreement.h"
#include "comm/gather.h"

/* The operands of the reductions, with a pair or one number for each of the moments. */
typedef struct moment_sums {
    double (*totals)[2];   /* the count and the sum */
    double (*extremes)[2]; /* the least, negated, and the most */
    double *squares;
} moment_sums;

static sb_status reserve_sums(arena *memory, int64_t count, moment_sums *sums)
{
    SB_TRY(RESERVE(memory, sums->totals, count));
    SB_TRY(RESERVE(memory, sums->extremes, count));
    return RESERVE(memory, sums->squares, count);
}

static double mean_of(const moment_sums *sums, int64_t number)
{
    return sums->totals[number][1] / fmax(sums->totals[number][0], 1);
}

static sb_status add_up(sb_context *context, const moments *own, int count, const moment_sums *sums)
{
    for (int i = 0; i < count; i++) {
        sums->totals[i][0] = own[i].count;
        sums->totals[i][1] = own[i].sum + own[i].count * own[i].shift;
        sums->extremes[i][0] = -own[i].least;
        sums->extremes[i][1] = own[i].most;
    }
    SB_TRY(comm_reduce_doubles(context, COMM_SUM, (double *)sums->totals, 2 * count));
    SB_TRY(comm_reduce_doubles(context, COMM_MAX, (double *)sums->extremes, 2 * count));
    for (int i = 0; i < count; i++) {
        double offset = own[i].shift - mean_of(sums, i);
        sums->squares[i] = own[i].squares + offset * (2 * own[i].sum + own[i].count * offset);
    }
    return comm_reduce_doubles(context, COMM_SUM, sums->squares, count);
}

static spread spread_of(const moment_sums *sums, int64_t number)
{
    double count = sums->totals[number][0];
    return count > 0 ? (spread){count, mean_of(sums, number),
                                sqrt(fmax(sums->squares[number], 0) / count),
                                -sums->extremes[number][0], sums->extremes[number][1]}
                     : (spread){0};
}

sb_status moments_unite(sb_context *context, const moments *own, int count, spread *spreads)
{
    SCOPED_ARENA(scratch);
    moment_sums sums = {0};
    SB_TRY_ALL(context, reserve_sums(&scratch, count, &sums));
    SB_TRY(add_up(context, own, count, &sums));
    for (int i = 0; i < count; i++) {
        spreads[i] = spread_of(&sums, i);
    }
    return SB_OK;
}
