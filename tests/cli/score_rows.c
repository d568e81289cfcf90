/* score-rows CSV EXPORT [UPDATE...]: scores a plain CSV file on several threads, with no MPI_Init,
 * while it tries the updates, which are deltas if their names say so. Prints the last model's
 * scores. Fails if a call mixed two models, or a save with no path is not refused. */
#include <pthread.h>
#include <shardbag/scorer.h>
#include <stdatomic.h>
#include <stdio.h>

#include "core/dictionary.h"
#include "core/file.h"
#include "support/harness.h"

enum { THREADS = 3, MAX_FILE_BYTES = 1 << 24 };

typedef struct service {
    sb_scorer *scorer;
    sb_rows rows;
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
    MUST(dictionary_add(
        &c->memory, &c->answers,
        (span){(const char *)c->scores.data, c->scores.rows * (int64_t)sizeof(float)}, &number));
}

static void *keep_asking(void *asker)
{
    client *c = asker;
    do {
        ask(c);
    } while (!c->service->is_over);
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
    service s = {.rows = read_rows(argv[1])};
    client clients[1 + THREADS];
    client *judge = clients;
    MUST(sb_scorer_open(argv[2], &s.scorer));
    for (client *c = clients; c <= clients + THREADS; c++) {
        *c = (client){.service = &s,
                      matrix_of(NEW(float, s.rows.row_count), s.rows.row_count,
                                sb_scorer_label_count(s.scorer))};
        if (c == judge) {
            ask(judge);
        } else if (pthread_create(&c->thread, NULL, keep_asking, c) != 0) {
            abort();
        }
    }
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
    for (client *c = clients + 1; c <= clients + THREADS; c++) {
        pthread_join(c->thread, NULL);
        is_sound &= knows_answers_of(judge, c);
        arena_release(&c->memory);
    }
    puts("probability");
    for (int64_t row = 0; row < judge->scores.rows; row++) {
        printf("%.9g\n", judge->scores.data[row]);
    }
    sb_scorer_destroy(s.scorer);
    arena_release(&judge->memory);
    arena_release(&test_memory);
    return !is_sound;
}
