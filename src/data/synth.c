/* A click log from a hidden model. Each user favours one category of items, and clicks on those
 * more. In a session the user and the history stay the same from row to row, as in real logs. */
#include <math.h>
#include <shardbag/synth.h>
#include <stdio.h>

#include "core/folder.h"
#include "core/handle.h"
#include "core/numbers.h"
#include "core/random.h"

enum { DEFAULT_SAMPLES = 200000, SAMPLES_PER_USER = 100, MAX_USERS = 1000000, EVAL_SHARE = 10 };
enum { CATEGORIES = 10, ITEMS_PER_CATEGORY = 100, COUNTRIES = 12 };
enum { MIN_SESSION = 4, MAX_SESSION = 28, MAX_HISTORY = 12 };
enum { MAX_LINE_BYTES = 256, WRITE_BYTES = 1 << 20 };
#define MAX_SAMPLES INT64_C(10000000000)

#define JOB_TITLE "# A generated click log, from shardbag synth.\n"

static const char JOB[] =
    JOB_TITLE "data:\n"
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

typedef struct world {
    int64_t user_count;
    uint64_t users; /* the keys of the draws that fix each one's traits */
    uint64_t items;
    uint64_t events; /* the key, and the count so far, of all other draws */
    uint64_t draws;
} world;

typedef struct session {
    int64_t user;
    int64_t favourite;
    int64_t country;
    double eagerness;
    int64_t length;
    int64_t position;
    char history[MAX_LINE_BYTES / 2];
} session;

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

/* Returns the length of the line. */
static int print_sample(world *w, session *s, char *line)
{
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

static sb_status write_log(world *w, const char *path, int64_t sample_count)
{
    SCOPED_ARENA(scratch);
    file *out = NULL;
    char *text = NULL;
    SB_TRY(file_open(&scratch, path, FILE_CREATE, &out));
    SB_TRY(RESERVE(&scratch, text, WRITE_BYTES + MAX_LINE_BYTES));
    SB_TRY(file_append(out, HEADER, sizeof HEADER - 1));
    session s = {0};
    int64_t used = 0;
    for (int64_t left = sample_count; left > 0; left--) {
        if (s.position == s.length) {
            s = start_session(w);
        }
        used += print_sample(w, &s, text + used);
        if (used >= WRITE_BYTES || left == 1) {
            SB_TRY(file_append(out, text, used));
            used = 0;
        }
    }
    return file_sync(out);
}

/* Refuses a file that exists and does not start as ours would. */
static sb_status claim_path(arena *memory, const char *folder, const char *name, const char *start,
                            const char **path)
{
    SB_TRY(path_join(memory, folder, name, path));
    if (!path_exists(*path)) {
        return SB_OK;
    }
    file *existing = NULL;
    char first[MAX_LINE_BYTES] = "";
    SB_TRY(file_open(memory, *path, FILE_READ, &existing));
    SB_TRY(file_read(existing, 0, first, min64(existing->bytes, (int64_t)strlen(start))));
    if (existing->bytes > 0 && strcmp(first, start) != 0) {
        return REFUSE("%s: exists and was not generated; choose another folder", *path);
    }
    return SB_OK;
}

sb_status sb_synth(const sb_synth_options *options)
{
    sb_synth_options o;
    SB_TRY(STRUCT_IMPORT(&o, options));
    if (!o.out || o.samples < 0 || o.samples > MAX_SAMPLES) {
        return REFUSE("synth needs a folder, and at most %" PRId64 " samples", MAX_SAMPLES);
    }
    int64_t sample_count = o.samples ? o.samples : DEFAULT_SAMPLES;
    SCOPED_ARENA(scratch);
    const char *job_path = NULL;
    const char *train_path = NULL;
    const char *eval_path = NULL;
    SB_TRY(folder_create(o.out));
    SB_TRY(claim_path(&scratch, o.out, "job.yaml", JOB_TITLE, &job_path));
    SB_TRY(claim_path(&scratch, o.out, "train.csv", HEADER, &train_path));
    SB_TRY(claim_path(&scratch, o.out, "eval.csv", HEADER, &eval_path));

    world w = {.user_count = min64(divide_up(sample_count, SAMPLES_PER_USER), MAX_USERS),
               .users = random_key(o.seed, "users"),
               .items = random_key(o.seed, "items"),
               .events = random_key(o.seed, "events")};
    SB_TRY(write_log(&w, train_path, sample_count));
    SB_TRY(write_log(&w, eval_path, divide_up(sample_count, EVAL_SHARE)));
    return file_replace(job_path, &(span){JOB, sizeof JOB - 1}, 1);
}
