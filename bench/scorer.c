/* scorer THREADS ROWS EXPORT [DELTA...]: applies the deltas, and then has the threads score ROWS
 * rows a call for two seconds. Prints JSON, with processor times. It uses only the public
 * interface, so that it can time any release.
 *
 * The model reads the columns user and item. With HISTORY=N it may read all of COLUMNS, and a call
 * ranks distinct items for one user, whose history is N ids, separated by |. */
#include <pthread.h>
#include <shardbag/scorer.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 1000, IDS = 1 << 17, ID_BYTES = 8, SECONDS = 2, USERS = 64 };

static const char *const COLUMNS[] = {"user",   "item", "history",  "country",
                                      "device", "age",  "category", "price"};
enum { COLUMN_COUNT = sizeof COLUMNS / sizeof *COLUMNS, SMALL_NUMBERS = 100 };

static sb_scorer *scorer;
static long rows_per_call;
static long history_length;
static const char *cells[COLUMN_COUNT * IDS];
static atomic_bool is_over;
static atomic_long calls;

static void check(sb_status status)
{
    if (status) {
        fprintf(stderr, "%s\n", sb_status_message(status));
        abort();
    }
}

static double used_ms(void)
{
    return 1e3 * (double)clock() / CLOCKS_PER_SEC;
}

static long width(void)
{
    return history_length ? COLUMN_COUNT : 2;
}

static void make_cells(void)
{
    static char ids[IDS][ID_BYTES];
    static char small[SMALL_NUMBERS][ID_BYTES];
    static char *histories[USERS];
    for (long i = 0; i < SMALL_NUMBERS; i++) {
        snprintf(small[i], ID_BYTES, "%u", (uint8_t)i);
    }
    for (long i = 0; i < IDS; i++) {
        snprintf(ids[i], ID_BYTES, "%ld", i * 7919 % IDS);
    }
    for (long user = 0; user < USERS; user++) {
        char *end = histories[user] = calloc((size_t)history_length + 1, ID_BYTES);
        for (long i = 0; end && i < history_length; i++) {
            end +=
                snprintf(end, ID_BYTES, i ? "|%s" : "%s", ids[(user * history_length + i) % IDS]);
        }
    }
    for (long i = 0; i < IDS; i++) {
        const char **row = cells + width() * i;
        long user = history_length ? i / rows_per_call % USERS : i;
        row[0] = ids[user];
        row[1] = ids[i];
        if (history_length) {
            row[2] = histories[user];
            row[3] = small[user % 20];
            row[4] = small[user % 3];
            row[5] = small[18 + user];
            row[6] = small[i * 7 % 50];
            row[7] = small[i * 13 % SMALL_NUMBERS];
        }
    }
}

static void *keep_scoring(void *unused)
{
    sb_matrix scores = {calloc((size_t)rows_per_call, sizeof(float)), rows_per_call, 1, 1};
    while (!is_over) {
        long first = calls++ % (IDS / rows_per_call) * rows_per_call;
        sb_rows rows = {sizeof rows, COLUMNS, width(), cells + width() * first, rows_per_call};
        check(sb_scorer_score(scorer, &rows, scores));
    }
    free(scores.data);
    return unused;
}

static double microseconds_per_call(long thread_count)
{
    pthread_t threads[MOST_THREADS];
    make_cells();
    double start = used_ms();
    for (long i = 0; i < thread_count; i++) {
        if (i == MOST_THREADS || pthread_create(&threads[i], NULL, keep_scoring, NULL) != 0) {
            abort();
        }
    }
    sleep(SECONDS);
    is_over = true;
    for (long i = 0; i < thread_count; i++) {
        pthread_join(threads[i], NULL);
    }
    return 1e3 * (used_ms() - start) / (double)calls;
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("usage: scorer THREADS ROWS EXPORT [DELTA...]\n", stderr);
        return 2;
    }
    rows_per_call = strtol(argv[2], NULL, 10);
    const char *history = getenv("HISTORY");
    history_length = history ? strtol(history, NULL, 10) : 0;
    double start = used_ms();
    check(sb_scorer_open(argv[3], &scorer));
    printf("{\"open_ms\": %.1f, \"delta_ms\": [", used_ms() - start);
    for (int i = 4; i < argc; i++) {
        start = used_ms();
        check(sb_scorer_apply(scorer, argv[i]));
        printf("%s%.1f", i > 4 ? ", " : "", used_ms() - start);
    }
    printf("], \"call_us\": %.2f", microseconds_per_call(strtol(argv[1], NULL, 10)));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf(", \"peak_mb\": %.0f}\n", (double)usage.ru_maxrss * 1024 / 1e6);
    sb_scorer_destroy(scorer);
    return 0;
}
