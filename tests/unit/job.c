/* The job file: its keys, defaults, overrides and errors. */
#include "job/job.h"

#include "job/emit.h"
#include "job/keys.h"
#include "support/harness.h"

#define TABLE "tables: [{name: a, dim: 4}]\n"

static sb_status load(const char *text, const char *setting, const sb_job **job)
{
    sb_job_options options = {sizeof options, &setting, .setting_count = setting != NULL};
    return job_load(&test_memory, write_text("job.yaml", text), &options, job);
}

static const sb_job *loaded(const char *text, const char *setting)
{
    const sb_job *job = NULL;
    MUST(load(text, setting, &job));
    return job;
}

static void stated_keys_are_read_and_the_rest_take_defaults(void)
{
    const sb_job *job =
        loaded("data: {train: [a.csv, b.csv], eval: c.csv, label: y}\n"
               "tables:\n"
               "  - {name: country, dim: 16}\n"
               "  - {name: item, rows: 1e6, dim: 8, features: [i, h], pooling: Mean}\n"
               "  - {name: shop, rows: 50, dim: 8, ids: direct, sharding: row_wise}\n"
               "model: {type: dcn, top: [8, 1], cross_layers: 2, cross_rank: 3}\n"
               "optimizer: {dense: {type: sgd, lr: 1e-3}}\n"
               "train: {shuffle: no, epochs: null}\n",
               NULL);
    const table_config *tables = job->tables.items;
    CU_ASSERT(job->data.train.count == 2 && job->data.eval.count == 1);
    CU_ASSERT(tables[0].ids == IDS_VOCABULARY && tables[1].ids == IDS_HASH &&
              tables[2].ids == IDS_DIRECT);
    CU_ASSERT_STRING_EQUAL(tables[0].table.features[0], "country");
    CU_ASSERT_STRING_EQUAL(tables[1].table.features[1], "h");
    CU_ASSERT(tables[1].table.rows == 1000000 && tables[1].table.pooling == SB_POOLING_MEAN);
    CU_ASSERT_EQUAL(tables[2].table.sharding, SB_SHARDING_ROW_WISE);
    CU_ASSERT(job->model.type == MODEL_DCN && job->model.cross_rank == 3);
    CU_ASSERT(job->optimizer.dense.type == SB_OPTIMIZER_SGD && job->optimizer.dense.lr == 0.001);
    CU_ASSERT_EQUAL(job->optimizer.sparse.type, SB_OPTIMIZER_ROWWISE_ADAGRAD);
    CU_ASSERT(!job->train.shuffle && job->train.epochs == 1);
}

static void a_fault_names_its_line_and_its_remedy(void)
{
    const char *const cases[][2] = {
        {TABLE "train:\n  epocs: 2",
         "job.yaml:3: unknown key \"epocs\" in train; the nearest known "
         "key is \"epochs\""},
        {"Tables: []", "nearest known key is \"tables\""},
        {TABLE "train: {seed: 1, seed: 2}", "job.yaml:2: key \"seed\" appears twice"},
        {TABLE "train: {epochs: 1.5}", "job.yaml:2: epochs: \"1.5\" is not a whole number from 1"},
        {TABLE "train: {epochs: [1]}", "needs a single value"},
        {TABLE "train: 3", "job.yaml:2: train needs keys"},
        {TABLE "optimizer: {dense: {lr: -1}}", "lr: \"-1\" is not a number from 0"},
        {TABLE "optimizer: {dense: {type: lamb}}",
         "not one of sgd, adagrad, rowwise_adagrad, adam"},
        {TABLE "data:\n  list_separator: |\n", "put quotes around"},
        {TABLE "data:\n  list_separator: #\n", "job.yaml:3: list_separator: is empty"},
        {TABLE "data: {eval: a, eval_fraction: 0.1}", "both eval and eval_fraction"},
        {TABLE "model: {top: [8, 2]}", "job.yaml:2: model: top must end in 1"},
        {TABLE "model: {type: dcn, top: [1], cross_rank: 2}", "cross_rank needs cross_layers"},
        {TABLE "model: {top: [1], cross_rank: 4}", "belong to type: dcn"},
        {TABLE "format_version: 2", "format_version"},
        {TABLE "---\n" TABLE, "second YAML document"},
        {"tables:\n- {name: a, dim: 4}\n- {name: a, dim: 4}",
         "job.yaml:3: table \"a\" appears twice"},
        {"tables: [{name: a, dim: 4, features: [x, x]}]", "feature \"x\" appears twice"},
        {"tables: [{name: a, dim: 4, features: []}]", "features is empty"},
        {"tables: [{name: a, dim: 4, ids: direct}]", "needs rows"},
        {"tables: [{name: a}]", "needs a name and a dim"},
        {"tables: {name: a}", "tables needs a list"},
        {"tables:\n\t- a", "job.yaml:2: not valid YAML"},
        {"tables: *nowhere", "no earlier anchor"},
        {"tables: &self [*self]", "no earlier anchor"},
        {"# caf\xe9\n" TABLE, "save the file as UTF-8"},
        {"train: {}", "has no tables"},
        {"", "the job needs keys"},
    };
    const sb_job *job = NULL;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_REFUSED(load(cases[i][0], NULL, &job), cases[i][1]);
    }
    ASSERT_REFUSED(job_load(&test_memory, test_path("none.yaml"), NULL, &job),
                   "none.yaml: cannot open");
}

static void deep_nesting_and_huge_files_are_refused(void)
{
    const sb_job *job = NULL;
    char *text = memset(NEW(char, 5000001), '[', 1000000);
    ASSERT_REFUSED(load(text, NULL, &job), "nested more than 16");
    ASSERT_REFUSED(load(memset(text, '#', 5000000), NULL, &job), "larger than");
}

static void settings_override_add_and_clear_keys(void)
{
    CU_ASSERT_EQUAL(loaded(TABLE "train: {seed: 1}", "train.seed=7")->train.seed, 7);
    CU_ASSERT_EQUAL(loaded(TABLE, "optimizer.sparse.lr=0.5")->optimizer.sparse.lr, 0.5);
    CU_ASSERT_EQUAL(loaded(TABLE, "model.top=[8, 4, 1]")->model.top.count, 3);
    CU_ASSERT_EQUAL(loaded(TABLE, "tables.a.dim=9")->tables.items[0].table.dim, 9);
    CU_ASSERT_EQUAL(loaded(TABLE, "tables.0.dim=5")->tables.items[0].table.dim, 5);
    CU_ASSERT_EQUAL(loaded(TABLE "data: {eval: a}", "data.eval=null")->data.eval.count, 0);
    CU_ASSERT_STRING_EQUAL(loaded(TABLE, "data.list_separator=|")->data.list_separator, "|");

    const sb_job *job = NULL;
    ASSERT_REFUSED(load(TABLE, "train.sed=1", &job), "--set train.sed=1: unknown key \"sed\"");
    ASSERT_REFUSED(load(TABLE, "tables.b.dim=1", &job), "has no \"b\"");
    ASSERT_REFUSED(load(TABLE, "train.epochs=", &job), "epochs: is empty");
    ASSERT_REFUSED(load(TABLE, "tables.a.name=\xff", &job), "not UTF-8");
    ASSERT_REFUSED(load(TABLE, "seed", &job), "write a key and a value");
}

static void anchors_share_values_but_not_overrides(void)
{
    const sb_job *job = loaded("tables:\n"
                               "- &first {name: a, dim: 4, rows: 9}\n"
                               "- {name: b, <<: *first}\n"
                               "optimizer: {sparse: &both {lr: 0.25}, dense: *both}\n",
                               "optimizer.dense.lr=2");
    CU_ASSERT_STRING_EQUAL(job->tables.items[1].table.name, "b");
    CU_ASSERT_EQUAL(job->tables.items[1].table.rows, 9);
    CU_ASSERT(job->optimizer.sparse.lr == 0.25 && job->optimizer.dense.lr == 2);
}

static void a_written_job_reads_back_with_every_key_and_name(void)
{
    const char *text =
        "data: {train: ['*.csv'], label: 'null', dense: [], list_separator: '#'}\n"
        "tables: [{name: \"1e3\", rows: 9, dim: 2, init_scale: 0.30000000000000004,\n"
        "          features: [\"a: [b\\n\\u2028\\x85\\x7f\\\" \", \"~\", \"\\U0001F600\"]}]\n"
        "model: {type: dcn, top: [4, 1], cross_layers: 0}\n"
        "optimizer: {sparse: {eps: 1e-8}}\n"
        "train: {shuffle: false, seed: 9007199254740991}\n";
    const sb_job *job = NULL;
    const sb_job *again = NULL;
    span written;
    MUST(job_parse(&test_memory, "first", span_of(text), NULL, &job));
    MUST(job_emit(&test_memory, job_to_json(job), &written));
    MUST(job_parse(&test_memory, "second", written, NULL, &again));

    const sb_table *table = &again->tables.items[0].table;
    CU_ASSERT_STRING_EQUAL(again->data.labels.items->column, "null");
    CU_ASSERT(again->data.dense.items && again->data.dense.count == 0);
    CU_ASSERT_STRING_EQUAL(table->features[0], "a: [b\n\xe2\x80\xa8\xc2\x85\x7f\" ");
    CU_ASSERT_STRING_EQUAL(table->features[1], "~");
    CU_ASSERT_STRING_EQUAL(table->features[2], "\xf0\x9f\x98\x80");
    CU_ASSERT(table->init_scale == 0.30000000000000004 && again->optimizer.sparse.eps == 1e-8);
    CU_ASSERT(again->model.type == MODEL_DCN && again->model.top.items[0] == 4);
    CU_ASSERT(again->train.seed == 9007199254740991 && !again->train.shuffle);
    CU_ASSERT_EQUAL(again->train.max_steps, INT64_MAX);
    CU_ASSERT_PTR_NOT_NULL(strstr(written.data, "name: \"1e3\""));
    CU_ASSERT_PTR_NOT_NULL(strstr(written.data, "eps: 1.0e-08"));
}

const CU_TestInfo JOB_TESTS[] = {
    TEST(stated_keys_are_read_and_the_rest_take_defaults),
    TEST(a_fault_names_its_line_and_its_remedy),
    TEST(deep_nesting_and_huge_files_are_refused),
    TEST(settings_override_add_and_clear_keys),
    TEST(anchors_share_values_but_not_overrides),
    TEST(a_written_job_reads_back_with_every_key_and_name),
    CU_TEST_INFO_NULL,
};
