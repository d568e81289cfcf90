/* scorer THREADS ROWS EXPORT [DELTA...]: applies the deltas, and then has the threads score so many
 * rows a call for two seconds. The model reads the columns user and item. Prints JSON, with times
 * of the processor. It needs only the public interface, so that it can time any release. */
#include <pthread.h>
#include <shardbag/scorer.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 1000, IDS = 1 << 17, ID_BYTES = 8, SECONDS = 2 };

static sb_scorer *scorer;
static long rows_per_call;
static const char *cells[2 * IDS];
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

static void *keep_scoring(void *unused)
{
    static const char *const columns[] = {"user", "item"};
    sb_matrix scores = {calloc((size_t)rows_per_call, sizeof(float)), rows_per_call, 1, 1};
    while (!is_over) {
        long first = calls++ * rows_per_call % (IDS - rows_per_call);
        sb_rows rows = {sizeof rows, columns, 2, cells + 2 * first, rows_per_call};
        check(sb_scorer_score(scorer, &rows, scores));
    }
    free(scores.data);
    return unused;
}

static double microseconds_per_call(long thread_count)
{
    static char ids[IDS][ID_BYTES];
    pthread_t threads[MOST_THREADS];
    for (long i = 0; i < IDS; i++) {
        snprintf(ids[i], ID_BYTES, "%ld", i * 7919 % IDS);
        cells[2 * i] = cells[2 * i + 1] = ids[i];
    }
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
