/* score-rows CSV EXPORT [UPDATE...]: scores a plain CSV file on several threads, with no MPI_Init,
 * while it tries the updates, which are deltas if their names say so. Prints the last model's
 * scores. Fails if a call mixed two models, or a save with no path is not refused.
 *
 * THREADS may give the number of threads, and SPARE_MIB how far the address space may grow. */
#include <cblas.h>
#include <pthread.h>
#include <shardbag/scorer.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/dictionary.h"
#include "base/file.h"
#include "support/harness.h"

enum { USUAL_THREADS = 3, STACK_BYTES = 1 << 20, MAX_FILE_BYTES = 1 << 24, STALL_US = 500 };

/* Of all threads together, so that hundreds of them do not keep the main one from the processor. */
enum { MOST_CALLS = 8000 };

void *blas_memory_alloc(int unused);
void blas_memory_free(void *buffer);
__typeof__(cblas_sgemm) stall_and_multiply __asm__("__wrap_cblas_sgemm");
__typeof__(cblas_sgemm) multiply __asm__("__real_cblas_sgemm");

/* As if the system took the processor from every product while it holds a buffer of OpenBLAS. Only
 * the reference kernels score through this. */
void stall_and_multiply(enum CBLAS_ORDER order, enum CBLAS_TRANSPOSE of_a,
                        enum CBLAS_TRANSPOSE of_b, blasint m, blasint n, blasint k, float alpha,
                        const float *a, blasint a_stride, const float *b, blasint b_stride,
                        float beta, float *c, blasint c_stride)
{
    void *buffer = blas_memory_alloc(0);
    usleep(STALL_US);
    blas_memory_free(buffer);
    multiply(order, of_a, of_b, m, n, k, alpha, a, a_stride, b, b_stride, beta, c, c_stride);
}

static int64_t setting(const char *name, int64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

static void limit_address_space(int64_t spare_mib)
{
    char pages[64];
    FILE *sizes = fopen("/proc/self/statm", "r");
    if (!sizes || !fgets(pages, sizeof pages, sizes) || fclose(sizes) != 0) {
        abort();
    }
    rlim_t most = (rlim_t)(strtol(pages, NULL, 10) * sysconf(_SC_PAGESIZE) + (spare_mib << 20));
    if (setrlimit(RLIMIT_AS, &(struct rlimit){most, most}) != 0) {
        abort();
    }
}

typedef struct service {
    sb_scorer *scorer;
    sb_rows rows;
    int64_t calls_per_thread; /* at most */
    pthread_barrier_t start;
    atomic_bool is_over;
} service;

typedef struct client {
    pthread_t thread;
    service *service;
    sb_matrix scores;
    dictionary answers; /* the distinct ones */
    arena memory;
} client;

static sb_rows read_rows(const char *path)
{
    span text;
    MUST(file_load(&test_memory, path, "the rows", MAX_FILE_BYTES, &text));
    const char **cells = NEW(const char *, text.length);
    int64_t columns = 1;
    int64_t count = 0;
    for (const char *at = text.data; *at != '\n'; at++) {
        columns += *at == ',';
    }
    for (char *rest = (char *)text.data; *rest;) {
        cells[count++] = strsep(&rest, ",\n");
    }
    return (sb_rows){sizeof(sb_rows), cells, columns, cells + columns, count / columns - 1};
}

static void ask(client *c)
{
    int64_t number = 0;
    MUST(sb_scorer_score(c->service->scorer, &c->service->rows, c->scores));
    int64_t bytes = c->scores.rows * c->scores.columns * (int64_t)sizeof(float);
    MUST(dictionary_add(&c->memory, &c->answers, (span){(const char *)c->scores.data, bytes},
                        &number));
}

static void *keep_asking(void *asker)
{
    client *c = asker;
    int64_t calls = 0;
    pthread_barrier_wait(&c->service->start);
    do {
        ask(c);
    } while (!c->service->is_over && ++calls < c->service->calls_per_thread);
    return NULL;
}

static bool knows_answers_of(const client *judge, const client *c)
{
    bool knows = true;
    for (int64_t i = 0; i < c->answers.count; i++) {
        knows &= dictionary_find(&judge->answers, dictionary_word(&c->answers, i)) >= 0;
    }
    return knows;
}

static bool is_refused(sb_status status)
{
    bool is_input_error = sb_status_code(status) == SB_ERROR_INPUT;
    sb_status_free(status);
    return is_input_error;
}

int main(int argc, char **argv)
{
    int64_t threads = setting("THREADS", USUAL_THREADS);
    service s = {.rows = read_rows(argv[1]), .calls_per_thread = MOST_CALLS / threads};
    pthread_barrier_init(&s.start, NULL, (unsigned)threads + 1);
    client *clients = NEW(client, 1 + threads);
    client *judge = clients;
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, STACK_BYTES);
    if (getenv("SPARE_MIB")) {
        limit_address_space(setting("SPARE_MIB", 0));
    }
    MUST(sb_scorer_open(argv[2], &s.scorer));
    int64_t labels = sb_scorer_label_count(s.scorer);
    for (client *c = clients; c <= clients + threads; c++) {
        *c = (client){.service = &s,
                      matrix_of(NEW(float, s.rows.row_count *labels), s.rows.row_count, labels)};
        if (c == judge) {
            ask(judge);
        } else if (pthread_create(&c->thread, &small_stack, keep_asking, c) != 0) {
            abort();
        }
    }
    pthread_barrier_wait(&s.start);
    for (int i = 3; i < argc; i++) {
        sb_status status =
            (strstr(argv[i], "delta") ? sb_scorer_apply : sb_scorer_reload)(s.scorer, argv[i]);
        fprintf(stderr, "%s %s\n", status ? "refused" : "took",
                status ? sb_status_message(status) : argv[i]);
        sb_status_free(status);
        ask(judge);
    }
    s.is_over = true;
    bool is_sound = is_refused(sb_scorer_save(s.scorer, NULL));
    for (client *c = clients + 1; c <= clients + threads; c++) {
        pthread_join(c->thread, NULL);
        is_sound &= knows_answers_of(judge, c);
        arena_release(&c->memory);
    }
    puts("probability");
    for (int64_t i = 0; i < judge->scores.rows * labels; i++) {
        printf("%.9g%c", judge->scores.data[i], (i + 1) % labels ? ',' : '\n');
    }
    sb_scorer_destroy(s.scorer);
    pthread_barrier_destroy(&s.start);
    pthread_attr_destroy(&small_stack);
    arena_release(&judge->memory);
    arena_release(&test_memory);
    return !is_sound;
}
