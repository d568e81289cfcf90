/* sb_evaluate as a library's caller sees it. tests/cli/eval.sh checks its figures. */
#include "comm/agreement.h"
#include "ranks/world.h"

/* Trains a run in which the label follows from "item" alone, and evaluates it on its own rows. */
static sb_evaluate_options options_for_new_run(void)
{
    const char **data = NEW(const char *, 1);
    const char *job_path = common_path("job.yaml");
    *data = common_path("rows.csv");
    if (world->rank == 0) {
        write_text("rows.csv", "clicked,shop,item\n1,s,a\n1,s,a\n1,s,a\n1,s,a\n1,s,a\n"
                               "0,s,b\n0,s,b\n0,s,b\n0,s,b\n0,s,b\n");
        write_text("job.yaml", "data: {train: rows.csv, label: clicked}\n"
                               "tables: [{name: shop, dim: 2}, {name: item, dim: 2}]\n"
                               "model: {type: dcn, top: [1], cross_layers: 1}\n"
                               "optimizer: {sparse: {lr: 0.1}, dense: {lr: 0.1}}\n"
                               "train: {batch_size: 4, epochs: 5}\n");
    }
    MUST(comm_barrier(world));
    sb_job *job = NULL;
    sb_train_options training = {.struct_size = sizeof training, .out = common_path("run")};
    MUST(sb_job_load(job_path, NULL, &job));
    MUST(sb_train(world, job, &training,
                  &(sb_train_result){.struct_size = sizeof(sb_train_result)}));
    sb_job_destroy(job);
    return (sb_evaluate_options){.struct_size = sizeof(sb_evaluate_options),
                                 .model = training.out,
                                 .data = data,
                                 .data_count = 1,
                                 .importance = true};
}

static void every_rank_gets_the_figures_and_their_names(void)
{
    sb_evaluate_options options = options_for_new_run();
    sb_assessment *found = NULL;
    MUST(sb_evaluate(world, &options, &found));
    const sb_metrics *m = sb_assessment_metrics(found)->labels;
    CU_ASSERT(strcmp(m->label, "clicked") == 0 && m->auc == 1 && isnan(m->ndcg));
    CU_ASSERT_EQUAL(sb_assessment_rows(found)->eval, 10);
    CU_ASSERT_STRING_EQUAL(sb_assessment_importance(found, 0)->column, "item");
    CU_ASSERT_STRING_EQUAL(sb_assessment_importance(found, 1)->changes->label, "clicked");
    CU_ASSERT(!sb_assessment_importance(found, 2) && !sb_assessment_importance(found, -1));

    json_t *parsed = NULL;
    MUST(json_parse(&test_memory, span_of(sb_assessment_json(found)), &parsed));
    CU_ASSERT_EQUAL(json_array_size(json_object_get(parsed, "warnings")), 1); /* trained rows */
    sb_assessment_destroy(found);
}

static void note_shuffled(const sb_importance *importance, void *has_shuffled)
{
    *(bool *)has_shuffled = importance != NULL;
}

static bool is_set(void *flag)
{
    return *(bool *)flag;
}

static void one_rank_stops_all_between_two_columns(void)
{
    sb_evaluate_options options = options_for_new_run();
    bool has_shuffled = false;
    sb_assessment *found = NULL;
    options.on_shuffled = note_shuffled;
    options.should_stop = is_set;
    options.user = &has_shuffled;
    ASSERT_FAILS(sb_evaluate(world, &options, &found), SB_STOPPED, "stopped on request");
    CU_ASSERT_PTR_NULL(found);
}

static void options_that_say_too_little_are_refused(void)
{
    sb_evaluate_options options = {.struct_size = sizeof options, .model = "run"};
    sb_assessment *found = NULL;
    ASSERT_REFUSED(sb_evaluate(world, &options, &found), "and data");
    options.data = (const char *[]){"rows.csv"};
    options.data_count = 1;
    options.seed = 1;
    ASSERT_REFUSED(sb_evaluate(world, &options, &found), "--seed needs --importance");
}

const CU_TestInfo ASSESSMENT_TESTS[] = {
    TEST(every_rank_gets_the_figures_and_their_names),
    TEST(one_rank_stops_all_between_two_columns),
    TEST(options_that_say_too_little_are_refused),
    CU_TEST_INFO_NULL,
};
