/* Chooses ticks, at 1, 2 or 5 times a power of ten, and labels them. */
#include "run/html/axis.h"

#include <math.h>
#include <stdio.h>

enum { MOST_SPACES = 6 };

/* Keeps a value that rounding has moved off a tick from counting as beyond it. */
static const double SLACK = 1e-6;

/* Differences below this share of the values are drawn as none. */
static const double FINEST_RANGE = 1e-5;

static double round_spacing(double extent)
{
    double least = extent / MOST_SPACES;
    double power = pow(10, floor(log10(least)));
    double factor = least / power - SLACK;
    return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

axis axis_around(double least, double most)
{
    if (most - least <= FINEST_RANGE * fabs(most)) {
        double margin = most == 0 ? 1 : fabs(most) / 20;
        least -= least == 0 ? 0 : margin;
        most += margin;
    }
    double spacing = round_spacing(most - least);
    return (axis){spacing * floor(least / spacing + SLACK), spacing * ceil(most / spacing - SLACK),
                  spacing};
}

axis axis_of_steps(double first, double last)
{
    last = fmax(last, first + 1);
    return (axis){first, last, fmax(round_spacing(last - first), 1)};
}

static double first_multiple(axis a)
{
    return ceil(a.least / a.spacing - SLACK);
}

int axis_tick_count(axis a)
{
    return (int)(floor(a.most / a.spacing + SLACK) - first_multiple(a)) + 1;
}

double axis_tick(axis a, int number)
{
    return (first_multiple(a) + number) * a.spacing;
}

/* The power of ten of a number's first digit. */
static int exponent_of(double value)
{
    return (int)floor(log10(value) + SLACK);
}

short_text axis_label(axis a, double tick)
{
    static const char *const suffixes[] = {"", "k", "M", "G"};
    short_text label = {"0"};
    int finest = exponent_of(a.spacing);
    int coarsest = exponent_of(fmax(fabs(a.least), fabs(a.most)));
    if (tick == 0) {
        return label;
    }
    if (finest < -5 || coarsest > 11) {
        snprintf(label.text, sizeof label.text, "%.*g", coarsest - finest + 1, tick);
        return label;
    }
    int thousands = finest < 3 ? 0 : (finest + 1) / 3;
    thousands = thousands > coarsest / 3 && thousands > 0 ? coarsest / 3 : thousands;
    int decimals = 3 * thousands - finest;
    snprintf(label.text, sizeof label.text, "%.*f%s", decimals > 0 ? decimals : 0,
             tick / pow(1000, thousands), suffixes[thousands]);
    return label;
}
