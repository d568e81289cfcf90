/* Compares a label's rates among single values with those among ranges of equally many rows. */
#include "starter/dependence.h"

#include "source/times.h"

enum { RANGES = 16 };

/* Pearson's chi-squared of some groups of rows. By chance, its mean is the number of groups. */
typedef struct chi_squared {
    double sum;
    double groups;
    double variance; /* by chance; it is 2 for each large group */
} chi_squared;

static void add_group(chi_squared *x, outcome_counts group, double rate)
{
    double rows = (double)outcomes_known(group);
    double spread = rate * (1 - rate);
    if (rows > 0) {
        x->sum += pow((double)group.of[POSITIVE] - rows * rate, 2) / (rows * spread);
        x->groups++;
        x->variance += 2 + fmax(1 / spread - 6, 0) / rows;
    }
}

static chi_squared among_hours(const outcome_counts *by_rank, const ranking *seconds, double rate)
{
    outcome_counts by_hour[HOURS_IN_A_DAY] = {0};
    chi_squared hours = {0};
    for (int64_t rank = 0; rank < seconds->distinct; rank++) {
        moment t = {.seconds = fmod(seconds->numbers[rank].number, SECONDS_IN_A_DAY)};
        outcomes_add(&by_hour[time_hour(t)], by_rank[rank]);
    }
    for (int hour = 0; hour < HOURS_IN_A_DAY; hour++) {
        add_group(&hours, by_hour[hour], rate);
    }
    return hours;
}

static dependence dependence_from(const outcome_counts *groups, int64_t count, const ranking *order,
                                  int64_t rows, double rate)
{
    chi_squared values = {0};
    chi_squared ranges = {0};
    chi_squared hours = among_hours(groups, order, rate);
    outcome_counts bin = {0};
    for (int64_t i = 0; i < count; i++) {
        add_group(&values, groups[i], rate);
        outcomes_add(&bin, groups[i]);
        if (outcomes_known(bin) >= rows / RANGES || i == count - 1) {
            add_group(&ranges, bin, rate);
            bin = (outcome_counts){0};
        }
    }
    double excess = values.sum - values.groups;
    double strength = excess / sqrt(fmax(values.variance, 1));
    double dispersion = fmax(1, values.sum / fmax(values.groups, 1));
    return (dependence){strength, .is_on_order = ranges.sum > 3 * ranges.groups * dispersion,
                        .is_on_hours = hours.sum > 3 * hours.groups * dispersion,
                        .is_on_values = strength > 5 && ranges.sum - ranges.groups < excess / 3};
}

/* Cells with no number are left out, rate and all, since their rate may be any other. */
sb_status dependence_measure(const data_excerpt *x, const excerpt_label *label,
                             const excerpt_column *c, const ranking *order, dependence *found)
{
    SCOPED_ARENA(scratch);
    int64_t count = order->distinct > 0 ? order->distinct : column_value_count(c);
    outcome_counts *groups = NULL;
    SB_TRY(RESERVE(&scratch, groups, count + 1));
    outcomes_count(x, label, c, order->ranks, groups);
    int64_t rows = outcomes_known(label->total) - outcomes_known(groups[count]);
    int64_t positives = label->total.of[POSITIVE] - groups[count].of[POSITIVE];
    *found = positives > 0 && positives < rows
                 ? dependence_from(groups, count, order, rows, (double)positives / (double)rows)
                 : (dependence){0};
    return SB_OK;
}
