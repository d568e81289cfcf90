/* Generates a click log from a hidden model. Each user favours one category of items, and clicks on
 * those more. Within a session the user and the history stay the same, as in real logs. */
#include <stdio.h>

#include "base/numbers.h"
#include "base/random.h"
#include "starter/generator.h"

enum { SAMPLES_PER_USER = 100, MAX_USERS = 1000000 };
enum { CATEGORIES = 10, ITEMS_PER_CATEGORY = 100, COUNTRIES = 12 };
enum { MIN_SESSION = 4, MAX_SESSION = 28, MAX_HISTORY = 12 };
enum { MAX_LINE_BYTES = 256 };

static const char JOB[] =
    "data:\n"
    "  train: train.csv\n"
    "  eval: eval.csv\n"
    "  label: clicked\n"
    "  dense: [price, position]\n"
    "  list_separator: \"|\"\n"
    "tables:\n"
    "  - {name: user, dim: 16}\n"
    "  - {name: country, dim: 16}\n"
    "  - {name: category, dim: 16}\n"
    "  - {name: item, rows: 1000, dim: 16, ids: direct, features: [item, history], "
    "pooling: mean}\n"
    "model: {type: dlrm, precision: auto, bottom: [32, 16], top: [64, 32, 1]}\n"
    "optimizer:\n"
    "  sparse: {type: rowwise_adagrad, lr: 0.05}\n"
    "  dense: {type: adam, lr: 0.002}\n"
    "train: {batch_size: 256, epochs: 2, seed: 1}\n";

static const char HEADER[] = "clicked,user,country,history,item,category,price,position\n";

typedef struct session {
    int64_t user;
    int64_t favourite;
    int64_t country;
    double user_bias;
    int64_t length;
    int64_t position;
    char history[MAX_LINE_BYTES / 2];
} session;

typedef struct click_model {
    int64_t user_count;
    uint64_t users; /* the random streams of each user's and each item's fixed traits */
    uint64_t items;
    uint64_t events; /* the stream of all other draws */
    uint64_t draws;  /* taken from `events` so far */
    session session;
} click_model;

static double draw(click_model *m)
{
    return random_unit(m->events, m->draws++);
}

static int64_t draw_below(click_model *m, int64_t count)
{
    return (int64_t)(draw(m) * (double)count);
}

/* Draws from the favourite category with the given chance, and popular items more often. */
static int64_t draw_item(click_model *m, int64_t favourite, double chance)
{
    int64_t category = draw(m) < chance ? favourite : draw_below(m, CATEGORIES);
    int64_t place = (int64_t)pow(ITEMS_PER_CATEGORY + 1, draw(m)) - 1;
    return min64(place, ITEMS_PER_CATEGORY - 1) * CATEGORIES + category;
}

static session start_session(click_model *m)
{
    session s = {.user = draw_below(m, m->user_count)};
    uint64_t traits = random_bits(m->users, (uint64_t)s.user);
    s.user_bias = random_normal(traits, 0);
    s.favourite = (int64_t)(random_bits(traits, 2) % CATEGORIES);
    s.country = (int64_t)(random_bits(traits, 3) % COUNTRIES);
    s.length = MIN_SESSION + draw_below(m, MAX_SESSION - MIN_SESSION + 1);
    int used = 0;
    for (int64_t left = draw_below(m, MAX_HISTORY + 1); left > 0; left--) {
        used += snprintf(s.history + used, sizeof s.history - (size_t)used, "%s%" PRId64,
                         used ? "|" : "", draw_item(m, s.favourite, 0.8));
    }
    return s;
}

static int64_t print_row(void *state, char *line)
{
    click_model *m = state;
    session *s = &m->session;
    if (s->position == s->length) {
        *s = start_session(m);
    }
    int64_t item = draw_item(m, s->favourite, 0.3);
    uint64_t traits = random_bits(m->items, (uint64_t)item);
    double item_bias = random_normal(traits, 0);
    double price_level = random_normal(traits, 1);
    int64_t cents = (int64_t)(2000 * exp(0.8 * price_level));
    s->position++;
    double logit = -1.2 + 2 * (item % CATEGORIES == s->favourite) + 0.5 * s->user_bias +
                   0.8 * item_bias - 0.5 * price_level - 0.4 * log((double)s->position);
    return snprintf(line, MAX_LINE_BYTES,
                    "%d,u%" PRId64 ",n%" PRId64 ",%s,%" PRId64 ",c%" PRId64 ",%" PRId64
                    ".%02" PRId64 ",%" PRId64 "\n",
                    draw(m) < 1 / (1 + exp(-logit)), s->user, s->country, s->history, item,
                    item % CATEGORIES, cents / 100, cents % 100, s->position);
}

sb_status generator_of_clicks(arena *memory, uint64_t seed, int64_t row_count, generator *g)
{
    click_model *m = NULL;
    SB_TRY(RESERVE(memory, m, 1));
    *m = (click_model){.user_count = min64(divide_up(row_count, SAMPLES_PER_USER), MAX_USERS),
                       .users = random_stream(seed, "users"),
                       .items = random_stream(seed, "items"),
                       .events = random_stream(seed, "events")};
    *g = (generator){.job = span_of(JOB),
                     .header = span_of(HEADER),
                     .most_line_bytes = MAX_LINE_BYTES,
                     .print_row = print_row,
                     .state = m};
    return SB_OK;
}
