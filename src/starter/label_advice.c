/* Tells counts from other amounts, and finds the labels that can only follow another. */
#include "starter/label_advice.h"

#include "job/labels.h"
#include "starter/quoting.h"

/* Whole numbers that are usually larger are more likely seconds or cents. */
enum { MOST_USUAL_COUNT = 10 };
static const double LEAST_SKEW_OF_COUNTS = 0.3;

/* A label follows another only if chance would do that less often than this. */
static const double COINCIDENCE = 1e-6;

typedef struct advisor {
    arena *memory;
    const data_excerpt *excerpt;
    data_config *data;
    excerpt_label *labels;
} advisor;

/* Adds a remark that ends in the setting of one of the label's keys, as in "empty=0". The setting
 * has the label's position if its name would need quotes in a shell. */
static sb_status advise(const advisor *a, int64_t number, const char *text, const char *setting)
{
    excerpt_label *label = &a->labels[number];
    const char *name = label->name;
    bool is_plain = !is_digit(name[0]);
    for (const char *at = name; *at; at++) {
        is_plain &= is_digit(*at) || *at == '_' || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z');
    }
    SB_TRY(is_plain ? SB_OK : arena_print(a->memory, &name, "%" PRId64, number));
    SB_TRY(
        arena_print(a->memory, &text, "%s, give init --set data.label.%s.%s", text, name, setting));
    return names_add(a->memory, &label->remarks, text);
}

static double skew_of(const graded_row *rows, int64_t count)
{
    double mean = 0;
    double squares = 0;
    double cubes = 0;
    for (int64_t i = 0; i < count; i++) {
        mean += rows[i].number / (double)count;
    }
    for (int64_t i = 0; i < count; i++) {
        double deviation = rows[i].number - mean;
        squares += deviation * deviation / (double)count;
        cubes += deviation * deviation * deviation / (double)count;
    }
    return squares > 0 ? cubes / pow(squares, 1.5) : 0;
}

/* Counts are small whole numbers from 0, with a tail to the right. Ratings have none. */
static bool are_counts(const excerpt_label *label)
{
    const graded_row *rows = label->graded;
    int64_t count = outcomes_known(label->total);
    int64_t zeros = 0;
    bool are_whole = rows[0].number == 0;
    for (int64_t i = 0; are_whole && i < count; i++) {
        are_whole = rows[i].number == floor(rows[i].number);
        zeros += rows[i].number == 0;
    }
    return are_whole && rows[(zeros + count - 1) / 2].number <= MOST_USUAL_COUNT &&
           skew_of(rows, count) >= LEAST_SKEW_OF_COUNTS;
}

static bool are_signs(const excerpt_label *label)
{
    bool all_are = true;
    for (int64_t i = 0; all_are && i < outcomes_known(label->total); i++) {
        all_are = label->graded[i].number == 0 || fabs(label->graded[i].number) == 1;
    }
    return all_are && label->graded[0].number == -1;
}

static sb_status choose_loss(const advisor *a, int64_t number)
{
    static const char *const advice[][2] = {
        [LOSS_LOGISTIC] =
            {"has numbers from 0 to 1, which are learnt as probabilities; if they are amounts",
             "loss=squared"},
        [LOSS_SQUARED] =
            {"has amounts, so the model predicts their mean; to predict whether they reach N",
             "threshold=N"},
        [LOSS_POISSON] = {
            "has counts, so the model predicts their mean; to predict whether there are any",
            "threshold=1"}};
    excerpt_label *label = &a->labels[number];
    loss_kind *loss = &a->data->labels.items[number].loss;
    if (!label->graded || label->has_stated_loss) {
        return SB_OK;
    }
    *loss = *loss == LOSS_SQUARED && are_counts(label) ? LOSS_POISSON : *loss;
    if (are_signs(label)) {
        label->doubt = "has -1, 0 and 1, which are taken for amounts; if -1 means unknown, give "
                       "init --set data.drop_labels=-1";
    }
    return advise(a, number, advice[*loss][0], advice[*loss][1]);
}

/* Whether `condition` is positive in all the rows where `label` is known, or with `only_events`
 * where it is above 0, and too often for chance. */
static bool follows(const data_excerpt *x, const excerpt_label *label, bool only_events,
                    const excerpt_label *condition)
{
    int64_t rows = only_events ? label->total.of[POSITIVE] : outcomes_known(label->total);
    int64_t candidates = 0; /* the rows that could have been among those */
    int64_t positives = 0;
    for (int64_t row = 0; row < x->rows; row++) {
        bool is_known = label->outcomes[row] != NO_OUTCOME;
        bool counts = only_events ? label->outcomes[row] == POSITIVE : is_known;
        if (counts && condition->outcomes[row] != POSITIVE) {
            return false;
        }
        if (only_events ? is_known : condition->outcomes[row] != NO_OUTCOME) {
            candidates++;
            positives += condition->outcomes[row] == POSITIVE;
        }
    }
    return rows > 0 && pow((double)positives / (double)candidates, (double)rows) < COINCIDENCE;
}

/* The yes-or-no label with the fewest positives that this one follows, or -1. */
static int64_t find_condition(const advisor *a, int64_t number, bool only_events)
{
    const excerpt_label *all = a->labels;
    int64_t found = -1;
    for (int64_t i = 0; i < a->excerpt->label_count; i++) {
        if (i != number && !all[i].graded &&
            (found < 0 || all[i].total.of[POSITIVE] < all[found].total.of[POSITIVE]) &&
            follows(a->excerpt, &all[number], only_events, &all[i])) {
            found = i;
        }
    }
    return found;
}

static sb_status describe_condition(const advisor *a, const char *state, int64_t condition,
                                    const char *effect, const char **text)
{
    SB_TRY(quote_text(a->memory, span_of(a->labels[condition].name), text));
    return arena_print(a->memory, text, "is %s only where %s is positive, %s", state, *text,
                       effect);
}

/* A label that is there only under a condition is learnt under it anyway, so `given` just says so.
 * Zeros are labels, though: `given` would leave them out and change what a prediction means. */
static sb_status choose_condition(const advisor *a, int64_t number)
{
    const excerpt_label *label = &a->labels[number];
    const char *text = NULL;
    int64_t condition = label->empty_rows > 0 ? find_condition(a, number, false) : -1;
    if (condition >= 0) {
        a->data->labels.items[number].given = a->labels[condition].name;
        SB_TRY(describe_condition(a, "there", condition,
                                  "so it is predicted for that case; to take its empty cells for 0",
                                  &text));
        return advise(a, number, text, "empty=0");
    }
    if (label->empty_rows > 0) {
        SB_TRY(advise(a, number,
                      "is empty on some rows, which do not train it; to take those for 0",
                      "empty=0"));
    }
    condition = outcomes_are_events(label) ? find_condition(a, number, true) : -1;
    if (condition < 0) {
        return SB_OK;
    }
    SB_TRY(describe_condition(a, "above 0", condition,
                              "but is predicted for all rows; to predict it for that case", &text));
    return advise(a, number, text, "given with that label's name");
}

sb_status labels_advise(arena *memory, const data_excerpt *x, data_config *data,
                        excerpt_label *labels)
{
    const advisor a = {memory, x, data, labels};
    for (int64_t i = 0; i < x->label_count; i++) {
        if (outcomes_known(labels[i].total) == 0) {
            return REFUSE("%s: no row has the label \"%s\", so there is nothing to learn", x->path,
                          labels[i].name);
        }
        SB_TRY(choose_loss(&a, i));
        SB_TRY(data->labels.items[i].given ? SB_OK : choose_condition(&a, i));
    }
    return SB_OK;
}
