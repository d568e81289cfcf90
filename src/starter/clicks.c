/* A click log from a hidden model. Each user favours one category of items, and clicks on those
 * more. In a session the user and the history stay the same from row to row, as in real logs. */
#include <stdio.h>

#include "core/numbers.h"
#include "core/random.h"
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
    "model: {type: dlrm, bottom: [32, 16], top: [64, 32, 1]}\n"
    "optimizer:\n"
    "  sparse: {type: rowwise_adagrad, lr: 0.05}\n"
    "  dense: {type: adam, lr: 0.002}\n"
    "train: {batch_size: 256, epochs: 2, seed: 1}\n";

static const char HEADER[] = "clicked,user,country,history,item,category,price,position\n";

typedef struct session {
    int64_t user;
    int64_t favourite;
    int64_t country;
    double eagerness;
    int64_t length;
    int64_t position;
    char history[MAX_LINE_BYTES / 2];
} session;

typedef struct world {
    int64_t user_count;
    uint64_t users; /* the keys of the draws that fix each one's traits */
    uint64_t items;
    uint64_t events; /* the key, and the count so far, of all other draws */
    uint64_t draws;
    session session;
} world;

static double draw(world *w)
{
    return random_unit(w->events, w->draws++);
}

static int64_t draw_below(world *w, int64_t count)
{
    return (int64_t)(draw(w) * (double)count);
}

/* From the favourite category with the given chance, and popular items more often. */
static int64_t draw_item(world *w, int64_t favourite, double chance)
{
    int64_t category = draw(w) < chance ? favourite : draw_below(w, CATEGORIES);
    int64_t place = (int64_t)pow(ITEMS_PER_CATEGORY + 1, draw(w)) - 1;
    return min64(place, ITEMS_PER_CATEGORY - 1) * CATEGORIES + category;
}

static session start_session(world *w)
{
    session s = {.user = draw_below(w, w->user_count)};
    uint64_t traits = random_bits(w->users, (uint64_t)s.user);
    s.eagerness = random_normal(traits, 0);
    s.favourite = (int64_t)(random_bits(traits, 2) % CATEGORIES);
    s.country = (int64_t)(random_bits(traits, 3) % COUNTRIES);
    s.length = MIN_SESSION + draw_below(w, MAX_SESSION - MIN_SESSION + 1);
    int used = 0;
    for (int64_t left = draw_below(w, MAX_HISTORY + 1); left > 0; left--) {
        used += snprintf(s.history + used, sizeof s.history - (size_t)used, "%s%" PRId64,
                         used ? "|" : "", draw_item(w, s.favourite, 0.8));
    }
    return s;
}

static int64_t print_row(void *state, char *line)
{
    world *w = state;
    session *s = &w->session;
    if (s->position == s->length) {
        *s = start_session(w);
    }
    int64_t item = draw_item(w, s->favourite, 0.3);
    uint64_t traits = random_bits(w->items, (uint64_t)item);
    double appeal = random_normal(traits, 0);
    double dearness = random_normal(traits, 1);
    int64_t cents = (int64_t)(2000 * exp(0.8 * dearness));
    s->position++;
    double logit = -1.2 + 2 * (item % CATEGORIES == s->favourite) + 0.5 * s->eagerness +
                   0.8 * appeal - 0.5 * dearness - 0.4 * log((double)s->position);
    return snprintf(line, MAX_LINE_BYTES,
                    "%d,u%" PRId64 ",n%" PRId64 ",%s,%" PRId64 ",c%" PRId64 ",%" PRId64
                    ".%02" PRId64 ",%" PRId64 "\n",
                    draw(w) < 1 / (1 + exp(-logit)), s->user, s->country, s->history, item,
                    item % CATEGORIES, cents / 100, cents % 100, s->position);
}

sb_status generator_of_clicks(arena *memory, uint64_t seed, int64_t row_count, generator *g)
{
    world *w = NULL;
    SB_TRY(RESERVE(memory, w, 1));
    *w = (world){.user_count = min64(divide_up(row_count, SAMPLES_PER_USER), MAX_USERS),
                 .users = random_key(seed, "users"),
                 .items = random_key(seed, "items"),
                 .events = random_key(seed, "events")};
    *g = (generator){span_of(JOB), span_of(HEADER), MAX_LINE_BYTES, print_row, w};
    return SB_OK;
}
