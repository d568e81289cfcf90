/* The job file: its keys, defaults, overrides and errors. */
#include "job/job.h"

#include "base/file.h"
#include "job/change.h"
#include "job/emit.h"
#include "job/fields.h"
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

static void a_job_in_json_equals_its_yaml_and_names_the_place_of_a_fault(void)
{
    sb_job *job = NULL;
    MUST(sb_job_from_json("{\"tables\": [{\"name\": \"null\", \"dim\": 4, \"init_scale\": 0.1}], "
                          "\"train\": {\"shuffle\": false, \"epochs\": null}}",
                          NULL, &job));
    json_t *both[] = {job_to_json(job),
                      job_to_json(loaded("tables: [{name: 'null', dim: 4, init_scale: 0.1}]",
                                         "train.shuffle=no"))};
    CU_ASSERT(json_equal(both[0], both[1]));
    json_decref(both[0]);
    json_decref(both[1]);
    sb_job_destroy(job);
    ASSERT_REFUSED(sb_job_from_json("{\"tables\": [{\"name\": \"a\", \"dim\": 0.5}]}", NULL, &job),
                   "job[\"tables\"][0]: dim: \"0.5\" is not a whole");
    ASSERT_REFUSED(sb_job_from_json("[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]", NULL, &job),
                   "nested more than 16");
    ASSERT_REFUSED(sb_job_from_json(NULL, NULL, &job), "job: ");
    CU_ASSERT_PTR_NULL(job);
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
        {"tables: [{name: a, dim: 4, ids: quantile}]", "ids: quantile needs rows"},
        {"tables: [{name: a, dim: 4, ids: quantile, rows: 1025}]", "up to 1024 rows"},
        {"tables: [{name: a, dim: 4, ids: hour, rows: 12}]", "ids: hour: sets its own size"},
        {"tables: [{name: a, dim: 4, ids: weekday, vectors: v.csv}]", "reads no ids"},
        {"tables: [{name: a, dim: 4, list_separator: ':', weight_separator: '::'}]", "must differ"},
        {TABLE "data: {dense: [{size: 2}]}", "job.yaml:2: an entry of dense needs a column"},
        {TABLE "data: {dense: {column: x, size: 2, pieces: 2}}", "is not cut at quantiles"},
        {TABLE "data: {dense: {column: x, transform: log, pieces: 2}}", "pieces are for"},
        {TABLE "data: {dense_pieces: 257}", "from 1 to 256"},
        {TABLE
         "data: {dense: [&x {column: x, size: 65536}, *x, *x, *x, *x, *x, *x, *x, *x, *x, *x, "
         "*x, *x, *x, *x, *x, y]}",
         "gives 1048577 inputs"},
        {"tables: [{name: a}]", "needs a name and a dim"},
        {"tables: {name: a}", "tables needs a list"},
        {"tables:\n\t- a", "job.yaml:2: not valid YAML"},
        {"tables: *nowhere", "no earlier anchor"},
        {"tables: &self [*self]", "no earlier anchor"},
        {"# caf\xe9\n" TABLE, "save the file as UTF-8"},
        {TABLE "data:\n  label:\n", "job.yaml:3: label: is empty"},
        {TABLE "data: {label: {weight: 2}}", "job.yaml:2: a label needs a column"},
        {TABLE "data: {threshold: 4, positive: a}", "both a threshold and listed labels"},
        {TABLE "data: {separator: '\"'}", "no quote or line break"},
        {TABLE "data: {join: {file: users.csv}}", "a join needs a file and a key"},
        {TABLE "data: {test_fraction: 0.1}", "needs an eval_fraction"},
        {TABLE "data: {eval_fraction: 0.5, test_fraction: 0.5}", "leaves rows to train on"},
        {TABLE "data: {format: criteo, columns: [a]}", "criteo names the columns itself"},
        {TABLE "optimizer: {decay_to: 0.1}", "need optimizer.decay"},
        {TABLE "train: {dense_update: whole, dense_wire_dtype: bf16}", "needs train.dense_update"},
        {TABLE "train: {patience: 2}", "need data.eval"},
        {TABLE "train: {seed: \"1\\0\"}", "holds a NUL character"},
        {TABLE "[train]: {}", "a key must be a word"},
        {TABLE "train: a: b", "job.yaml:2: not valid YAML"},
        {"tables: [{name: a, dim: 4, vectors: }]", "vectors: is empty"},
        {"tables: [{name: a, dim: 4, vectors: {key: id}}]", "vectors needs a file"},
        {"tables: [{name: a, dim: 4, rows: 9, ids: vocabulary}]", "sets its own size"},
        {"tables: [{name: a, dim: 4, rows: 9, min_count: 2}]", "min_count is for vocabularies"},
        {"tables: [{name: a, dim: 4, evict_after: 2}]", "evict_after needs ids: keyed"},
        {"tables: [{name: a, dim: 4, ranks: []}]", "ranks is empty"},
        {TABLE "optimizer: {dense: {betas: 0.9}}", "job.yaml:2: betas: needs a list of two"},
        {TABLE "optimizer: {dense: {betas: [0.9, 1]}}", "optimizer.dense: betas are [0.9, 1]"},
        {TABLE "optimizer: {sparse: {betas: [0, 0]}}", "optimizer.sparse: betas are for adam"},
        {"tables: [{name: a, dim: 4, optimizer: {betas: [0, 0]}}]",
         "job.yaml:1: optimizer: betas are for adam, and the optimizer is rowwise_adagrad"},
        {"tables: [{name: a, dim: 4, init_range: [1, 0]}]", "job.yaml:1: table \"a\": init_range"},
        {"tables: [{name: a, dim: 4, init_range: [0, .inf]}]", "is not a number"},
        {"tables: [{name: a, dim: 4, init_range: [0, 1], init_scale: 1}]", "keep one"},
        {"tables: [{name: a, dim: 4, padding_id: 9223372036854775808}]", "not a signed 64-bit"},
        {"tables: [{name: a, dim: 4, padding_id: 0}]\nmodel: {top: 1}", "padding_id is for"},
        {"tables: [{name: a, dim: 4, padding_id: 0}]\ndata: {train: a}", "padding_id is for"},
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
    ASSERT_REFUSED(load(TABLE, "a.b.c.d.e.f.g.h.i.j.k.l.m.n.o.p.q=1", &job), "nested more than 16");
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
    CU_ASSERT_PTR_NULL(strstr(written.data, "dense_update"));
    CU_ASSERT_PTR_NULL(strstr(written.data, "dense_wire_dtype"));
}

static void null_restores_the_default_over_a_merged_value(void)
{
    const char *text = "tables:\n"
                       "- &a {name: a, dim: 4, rows: 9, pooling: mean}\n"
                       "- &b {name: b, <<: *a}\n"
                       "- {name: c, rows: null, <<: *b}\n";
    const table_config *tables = loaded(text, "tables.b.pooling=null")->tables.items;
    CU_ASSERT(tables[1].table.rows == 9 && tables[1].table.pooling == SB_POOLING_SUM);
    CU_ASSERT(tables[2].ids == IDS_VOCABULARY && tables[2].table.pooling == SB_POOLING_MEAN);
}

static void a_resumed_job_keeps_each_tables_optimizer_and_may_pin_it_anew(void)
{
    const sb_job *saved = loaded(TABLE, "tables.a.ranks=[0, 1]");
    ASSERT_REFUSED(job_check_same_model(saved, loaded(TABLE, "tables.a.optimizer.type=adam")),
                   "the checkpoint has rowwise_adagrad, and the job has adam");
    CU_ASSERT(job_keeps_placement(saved, loaded(TABLE, NULL)));
    CU_ASSERT(job_keeps_placement(saved, loaded(TABLE, "tables.a.ranks=[0, 1]")));
    CU_ASSERT_FALSE(job_keeps_placement(saved, loaded(TABLE, "tables.a.ranks=[0, 2]")));
}

#define TABLE_WITH(...) \
    { \
        sizeof(sb_table), "t", .rows = 9, .dim = 4, __VA_ARGS__ \
    }

static void a_callers_table_is_refused_with_its_fault(void)
{
    const sb_optimizer backwards = {sizeof backwards, .lr = -1};
    const sb_optimizer no_beta = {sizeof no_beta, SB_OPTIMIZER_ADAM, .has_betas = true,
                                  .betas = {0.9, NAN}};
    const struct {
        sb_table table;
        const char *fault;
    } cases[] = {
        {{sizeof(sb_table), .rows = 9, .dim = 4}, "a table has no name"},
        {{sizeof(sb_table), "t", .dim = 4}, "table \"t\": rows must be from 1"},
        {{sizeof(sb_table), "t", .rows = 9}, "dim must be from 1"},
        {TABLE_WITH(.pooling = (sb_pooling)7), "not a value of its enum"},
        {TABLE_WITH(.init_scale = -1), "init_scale must be from"},
        {TABLE_WITH(.distinct_rows = 2), "at most 1"},
        {TABLE_WITH(.feature_count = 1), "features must list"},
        {TABLE_WITH(.min_count = 2), "are for keyed tables"},
        {TABLE_WITH(.keyed = true, .evict_after = -1), "a keyed table has up to"},
        {TABLE_WITH(.rank_count = 1), "ranks must list"},
        {TABLE_WITH(.ranks = (int64_t[]){-1}, .rank_count = 1), "ranks count from 0"},
        {TABLE_WITH(.sharding = SB_SHARDING_DATA_PARALLEL, .one_node = true), "on every rank"},
        {TABLE_WITH(.optimizer = &backwards), "needs lr >= 0"},
        {TABLE_WITH(.optimizer = &no_beta), "at least 0 and below 1"},
        {TABLE_WITH(.has_init_range = true, .init_range = {NAN, 1}), "low <= high"},
        {TABLE_WITH(.has_init_range = true, .init_range = {0, INFINITY}), "low <= high"},
        {TABLE_WITH(.has_init_range = true, .init_scale = 1), "both init_scale and init_range"},
        {TABLE_WITH(.has_padding_id = true, .padding_id = 9), "use one from 0 to 8"},
        {TABLE_WITH(.has_padding_id = true, .padding_id = -1), "is not a row"},
    };
    table_set set;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_REFUSED(table_set_init(&test_memory, &cases[i].table, 1, NULL, &set),
                       cases[i].fault);
    }
    ASSERT_REFUSED(table_set_init(&test_memory, NULL, 0, NULL, &set), "there must be from 1");
}

static span text_of_tables(const sb_table *tables, int64_t count, const sb_optimizer *sparse)
{
    table_set first;
    table_set read_back;
    span text;
    MUST(table_set_init(&test_memory, tables, count, NULL, &first));
    MUST(table_set_init(&test_memory, first.tables, count, NULL, &read_back));
    MUST(job_emit(&test_memory, job_of_tables(&read_back, sparse, true), &text));
    return text;
}

static void betas_ranges_and_padding_ids_are_stored_exactly_and_only_when_set(void)
{
    const sb_optimizer adam = {sizeof adam, SB_OPTIMIZER_ADAM, .lr = 0.5};
    const sb_optimizer common = {sizeof common, SB_OPTIMIZER_ADAM, .has_betas = true,
                                 .betas = {0, 0.75}};
    const sb_table tables[] = {
        TABLE_WITH(.optimizer = &adam),
        {sizeof(sb_table), "zeros", 9, 4, .has_init_range = true, .has_padding_id = true},
        {sizeof(sb_table), "keyed", 9, 4, .keyed = true, .has_init_range = true,
         .init_range = {-0.1, 0.3}, .has_padding_id = true, .padding_id = INT64_MIN},
    };
    const char *plain = text_of_tables(tables, 1, &adam).data;
    CU_ASSERT(!strstr(plain, "betas") && !strstr(plain, "init_range") && !strstr(plain, "padding"));

    const sb_job *job = NULL;
    MUST(job_parse(&test_memory, "saved", text_of_tables(tables, 3, &common), NULL, &job));
    const sb_optimizer *sparse = &job->optimizer.sparse;
    const sb_optimizer *own = job->tables.items[0].table.optimizer;
    const sb_table *zeros = &job->tables.items[1].table;
    const sb_table *keyed = &job->tables.items[2].table;
    CU_ASSERT(sparse->has_betas && sparse->betas[0] == 0 && sparse->betas[1] == 0.75);
    CU_ASSERT(own->betas[0] == 0.9 && own->betas[1] == 0.999);
    CU_ASSERT(zeros->has_init_range && zeros->init_range[1] == 0 && zeros->init_scale == 0);
    CU_ASSERT(zeros->has_padding_id && zeros->padding_id == 0);
    CU_ASSERT(keyed->init_range[0] == -0.1 && keyed->init_range[1] == 0.3);
    CU_ASSERT(keyed->padding_id == INT64_MIN);
}

static void only_a_table_under_adam_inherits_betas(void)
{
    const char *text = "tables: [{name: a, dim: 4, optimizer: {lr: 1}}]\n"
                       "optimizer: {sparse: {type: adam, betas: [0.5, 0.25]}}\n";
    const sb_optimizer *own = loaded(text, NULL)->tables.items->table.optimizer;
    CU_ASSERT(own->has_betas && own->betas[0] == 0.5 && own->betas[1] == 0.25);
    own = loaded(text, "tables.a.optimizer.type=sgd")->tables.items->table.optimizer;
    CU_ASSERT_FALSE(own->has_betas);
}

static void a_resumed_job_may_change_betas_and_init_range_with_a_warning(void)
{
    const char *const changes[][2] = {{"optimizer.dense.betas=[0.5, 0.5]", "betas"},
                                      {"tables.a.init_range=[0, 1]", "init_range"}};
    for (int i = 0; i < COUNT_OF(changes); i++) {
        const sb_job *changed = loaded(TABLE, changes[i][0]);
        MUST(job_check_same_model(loaded(TABLE, NULL), changed));
        ASSERT_REFUSED(job_check_same_rates(loaded(TABLE, NULL), changed), changes[i][1]);
    }
}

/* A graph's blocks and heads start on line 5. */
#define GRAPH \
    "data: {label: [y, bought], dense: [price]}\n" \
    "tables: [{name: t, dim: 4, features: [a, b]}]\n" \
    "model:\n type: graph\n"
#define HEADS_ON(inputs) " heads: [{label: y, inputs: " inputs "}, {label: bought, inputs: a}]\n"
#define ONE_BLOCK(keys) GRAPH " blocks:\n - {" keys "}\n" HEADS_ON("m")

static const char TOWERS[] =
    GRAPH " blocks:\n"
          " - {name: m, type: mlp, inputs: [a, price], widths: [8, 4], dropout: 0.25}\n"
          " - {name: \"null: [x.0\\n\", type: cross, inputs: [m, dense]}\n"
          " - {name: d, type: dot, inputs: [m, b]}\n"
          " heads:\n"
          " - {label: bought, inputs: [d], widths: []}\n"
          " - {label: y, inputs: [\"null: [x.0\\n\"], widths: 3}\n";

static void a_graph_is_read_with_its_heads_in_the_labels_order_and_reads_back(void)
{
    const sb_job *jobs[2] = {loaded(TOWERS, "model.precision=auto")};
    span written;
    MUST(job_emit(&test_memory, job_to_json(jobs[0]), &written));
    MUST(job_parse_stored(&test_memory, "stored", written, &jobs[1]));
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        const model_config *model = &jobs[i]->model;
        const block_config *blocks = model->blocks.items;
        const head_config *heads = model->heads.items;
        CU_ASSERT(model->type == MODEL_GRAPH && model->precision == PRECISION_AUTO);
        CU_ASSERT_FATAL(model->blocks.count == 3 && model->heads.count == 2);
        CU_ASSERT(blocks[0].type == BLOCK_MLP && blocks[0].widths.items[1] == 4);
        CU_ASSERT(blocks[0].dropout == 0.25 && blocks[1].dropout == 0);
        CU_ASSERT(blocks[1].type == BLOCK_CROSS && blocks[1].layers == 1 && blocks[1].rank == 0);
        CU_ASSERT(blocks[2].type == BLOCK_DOT && blocks[2].layers == 0);
        CU_ASSERT_STRING_EQUAL(blocks[1].name, "null: [x.0\n");
        CU_ASSERT_STRING_EQUAL(heads[0].inputs.items[0], blocks[1].name);
        CU_ASSERT(heads[0].widths.count == 1 && heads[1].widths.count == 0);
    }
}

static void a_preset_in_fp32_is_written_without_the_keys_of_graphs_or_precision(void)
{
    span written;
    const sb_job *job = loaded(TABLE "model: {top: 1, precision: fp32}", NULL);
    MUST(job_emit(&test_memory, job_to_json(job), &written));
    CU_ASSERT_PTR_NOT_NULL(strstr(
        written.data, "\nmodel: {type: \"dlrm\", top: [1], cross_layers: 0, dropout: 0.0}\n"));
}

static void a_fault_in_a_graph_names_the_line_of_its_block_or_head(void)
{
    const char *const cases[][2] = {
        {ONE_BLOCK("type: dot, inputs: a"), "job.yaml:6: a block needs a name and a type"},
        {ONE_BLOCK("name: m, inputs: a"), "job.yaml:6: a block needs a name and a type"},
        {ONE_BLOCK("name: m, type: conv"), "not one of mlp, cross, dot"},
        {ONE_BLOCK("name: m, type: dot"), "job.yaml:6: block \"m\": type: dot needs inputs"},
        {ONE_BLOCK("name: m, type: dot, inputs: []"), "job.yaml:6: block \"m\": inputs is empty"},
        {ONE_BLOCK("name: m, type: mlp, inputs: a"), "type: mlp needs widths"},
        {ONE_BLOCK("name: m, type: mlp, inputs: a, widths: []"), "widths is empty"},
        {ONE_BLOCK("name: m, type: mlp, inputs: a, widths: 2, rank: 1"),
         "job.yaml:6: block \"m\": rank belongs to type: cross"},
        {ONE_BLOCK("name: m, type: cross, inputs: a, dropout: 0"), "dropout belongs to type: mlp"},
        {ONE_BLOCK("name: m, type: attention, inputs: a"), "give query and keys instead"},
        {ONE_BLOCK("name: m, type: cross, inputs: a, layers: 0"), "not a whole number from 1"},
        {ONE_BLOCK("name: m, type: dot, inputs: [a, b, a]"),
         "job.yaml:6: block \"m\": input \"a\" appears twice"},
        {ONE_BLOCK("name: m, type: dot, inputs: [a, m]"), "job.yaml:6: block \"m\": reads itself"},
        {ONE_BLOCK("name: n, type: cross, inputs: a"), "job.yaml:6: block \"n\": nothing reads it"},
        {ONE_BLOCK("name: dense, type: cross, inputs: a"), "stands for all dense columns"},
        {ONE_BLOCK("name: b, type: cross, inputs: a"),
         "job.yaml:6: block \"b\": that name already stands for a feature"},
        {ONE_BLOCK("name: price, type: cross, inputs: a"), "stands for a dense column"},
        {ONE_BLOCK("name: m, type: cross, inputs: a}\n - {name: m, type: cross, inputs: b"),
         "job.yaml:7: block \"m\" appears twice"},
        {ONE_BLOCK("name: m, type: cross, inputs: n}\n - {name: n, type: cross, inputs: b"),
         "job.yaml:6: block \"m\": reads the later block \"n\""},
        {GRAPH HEADS_ON("[]"), "job.yaml:5: a head needs inputs"},
        {GRAPH HEADS_ON("[b, b]"), "job.yaml:5: head: input \"b\" appears twice"},
        {GRAPH " heads: {inputs: a}", "job.yaml:5: the job has several labels"},
        {GRAPH " heads: {label: Bough, inputs: a}",
         "job.yaml:5: the head has the unknown label \"Bough\"; the nearest is \"bought\""},
        {GRAPH " heads: {label: y, inputs: a}", "job.yaml:3: model: label \"bought\" has no head"},
        {GRAPH " heads:\n - {label: y, inputs: a}\n - {label: y, inputs: b}",
         "job.yaml:7: this head's label already has the head at"},
        {GRAPH, "job.yaml:3: model: a graph needs heads"},
        {GRAPH " top: 1\n" HEADS_ON("a"), "bottom and top belong to type: dlrm and dcn"},
        {GRAPH " cross_layers: 0\n" HEADS_ON("a"), "give layers and rank to a cross block"},
        {TABLE "model: {type: graph, heads: {label: y, inputs: a}}", "the job names no label"},
        {TABLE "model: {top: 1, heads: {inputs: a}}", "blocks and heads belong to type: graph"},
        {TABLE "model: {top: 1, precision: fp16}", "not one of fp32, bf16, auto"},
    };
    const sb_job *job = NULL;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_REFUSED(load(cases[i][0], NULL, &job), cases[i][1]);
    }
}

/* A graph in which each block reads the same features, and the head reads all blocks. */
static sb_status load_wide_graph(int block_count, int feature_count, const sb_job **job)
{
    char *text = NEW(char, 1 << 20);
    char *end = text + sprintf(text, TABLE "data: {missing: &inputs [");
    for (int i = 0; i < feature_count; i++) {
        end += sprintf(end, "f%d, ", i);
    }
    end += sprintf(end, "]}\nmodel:\n type: graph\n heads: {inputs: [");
    for (int i = 0; i < block_count; i++) {
        end += sprintf(end, "b%d, ", i);
    }
    end += sprintf(end, "]}\n blocks:\n");
    for (int i = 0; i < block_count; i++) {
        end += sprintf(end, " - {name: b%d, type: dot, inputs: *inputs}\n", i);
    }
    return load(text, NULL, job);
}

static void the_largest_graph_can_be_stored_and_a_larger_one_is_refused(void)
{
    const sb_job *job = NULL;
    span written;
    MUST(load_wide_graph(1024, 64, &job));
    MUST(job_emit(&test_memory, job_to_json(job), &written));
    ASSERT_REFUSED(load_wide_graph(1025, 1, &job), "job.yaml:1031: a graph has up to 1024 blocks");
    ASSERT_REFUSED(load_wide_graph(1024, 16384, &job),
                   "job.yaml:11: the blocks have more than 65536 inputs");
}

static void settings_reach_blocks_by_name_and_heads_by_label(void)
{
    CU_ASSERT_EQUAL(loaded(TOWERS, "model.blocks.m.widths=9")->model.blocks.items->widths.count, 1);
    CU_ASSERT_EQUAL(loaded(TOWERS, "model.blocks.1.rank=2")->model.blocks.items[1].rank, 2);
    const sb_job *job = loaded(TOWERS, "model.heads.bought.widths=[5, 6]");
    CU_ASSERT_EQUAL(job->model.heads.items[1].widths.count, 2);
    ASSERT_REFUSED(load(TOWERS, "model.blocks.n.rank=2", &job), "has no \"n\"");
}

static void a_resumed_job_may_change_its_precision_and_not_its_graph(void)
{
    const sb_job *saved = loaded(TOWERS, NULL);
    const sb_job *faster = loaded(TOWERS, "model.precision=bf16");
    MUST(job_check_same_model(saved, faster));
    ASSERT_REFUSED(job_check_same_rates(saved, faster),
                   "model: precision: the checkpoint has \"fp32\", and the job has \"bf16\"");
    MUST(job_check_same_model(saved, loaded(TOWERS, "model.heads.bought.widths=null")));
    ASSERT_REFUSED(job_check_same_model(saved, loaded(TOWERS, "model.blocks.d.inputs=[b, m]")),
                   "model: blocks: \"d\": inputs: the checkpoint has");
    ASSERT_REFUSED(job_check_same_model(saved, loaded(TOWERS, "model.heads.y.widths=4")),
                   "model: heads: item 0: widths: the checkpoint has [3]");

    const char *lone = TABLE "data: {label: y}\nmodel: {type: graph, heads: [{inputs: a}]}";
    MUST(job_check_same_model(loaded(lone, NULL), loaded(lone, "model.heads.0.label=y")));
}

/* Adds a key's whole path, such as "data.join.file", and gives it. */
static const char *add_key(dictionary *keys, const char *section, const char *key)
{
    const char *path = NULL;
    MUST(arena_print(&test_memory, &path, "%s%s%s", section, *section ? "." : "", key));
    MUST(dictionary_add_unique(&test_memory, keys, path, "key"));
    return path;
}

static void add_parsed_keys(dictionary *keys, const char *section, const field *fields)
{
    for (const field *f = fields; f->key; f++) {
        const char *path = add_key(keys, section, f->key);
        if (f->fields) {
            add_parsed_keys(keys, path, f->fields);
        }
    }
}

/* The words between backticks in the first cell of a table's row. */
static name_list words_in_first_cell(const char *row)
{
    name_list words = {0};
    const char *end = row + 1 + strcspn(row + 1, "|");
    const char *tick = strchr(row, '`');
    while (tick && tick < end) {
        const char *word = NULL;
        int length = (int)strcspn(tick + 1, "`");
        MUST(arena_print(&test_memory, &word, "%.*s", length, tick + 1));
        MUST(names_add(&test_memory, &words, word));
        tick = tick + 1 + length < end ? strchr(tick + 2 + length, '`') : NULL;
    }
    return words;
}

static bool starts_with(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0;
}

/* The first cell of a table of keys names their sections, and that of each row some keys. */
static void add_documented_keys(dictionary *keys, char *page)
{
    const char *top_level[] = {""};
    name_list sections = {0};
    while (page) {
        const char *line = strsep(&page, "\n");
        if (!starts_with(line, "|")) {
            sections.count = 0;
        } else if (starts_with(line, "| top-level key ")) {
            sections = (name_list){top_level, 1};
        } else if (starts_with(line, "| key under ")) {
            sections = words_in_first_cell(line);
        } else {
            name_list words = words_in_first_cell(line);
            for (int64_t i = 0; i < sections.count * words.count; i++) {
                add_key(keys, sections.items[i / words.count], words.items[i % words.count]);
            }
        }
    }
}

/* Prints and counts the keys that `others` lacks. */
static int count_missing(const dictionary *keys, const dictionary *others, const char *complaint)
{
    int count = 0;
    for (int64_t i = 0; i < keys->count; i++) {
        span key = dictionary_word(keys, i);
        if (dictionary_find(others, key) < 0) {
            fprintf(stderr, "docs/job-file.md %s " QUOTED "\n", complaint, QUOTE(key));
            count++;
        }
    }
    return count;
}

static void the_page_lists_exactly_the_keys_that_each_section_accepts(void)
{
    const char *source = getenv("SOURCE_DIR");
    const char *path = NULL;
    span page = {0};
    MUST(path_join(&test_memory, source ? source : ".", "docs/job-file.md", &path));
    MUST(file_load(&test_memory, path, "a page", 1 << 20, &page));

    dictionary parsed = {0};
    dictionary documented = {0};
    add_parsed_keys(&parsed, "", JOB_FIELDS);
    add_documented_keys(&documented, (char *)page.data);
    CU_ASSERT(dictionary_find(&parsed, span_of("tables.vectors.file")) >= 0);
    CU_ASSERT_EQUAL(count_missing(&parsed, &documented, "lacks the key"), 0);
    CU_ASSERT_EQUAL(count_missing(&documented, &parsed, "has the unknown key"), 0);
}

const CU_TestInfo JOB_TESTS[] = {
    TEST(stated_keys_are_read_and_the_rest_take_defaults),
    TEST(a_job_in_json_equals_its_yaml_and_names_the_place_of_a_fault),
    TEST(a_fault_names_its_line_and_its_remedy),
    TEST(deep_nesting_and_huge_files_are_refused),
    TEST(settings_override_add_and_clear_keys),
    TEST(anchors_share_values_but_not_overrides),
    TEST(a_written_job_reads_back_with_every_key_and_name),
    TEST(null_restores_the_default_over_a_merged_value),
    TEST(a_resumed_job_keeps_each_tables_optimizer_and_may_pin_it_anew),
    TEST(a_callers_table_is_refused_with_its_fault),
    TEST(betas_ranges_and_padding_ids_are_stored_exactly_and_only_when_set),
    TEST(only_a_table_under_adam_inherits_betas),
    TEST(a_resumed_job_may_change_betas_and_init_range_with_a_warning),
    TEST(a_graph_is_read_with_its_heads_in_the_labels_order_and_reads_back),
    TEST(a_preset_in_fp32_is_written_without_the_keys_of_graphs_or_precision),
    TEST(a_fault_in_a_graph_names_the_line_of_its_block_or_head),
    TEST(the_largest_graph_can_be_stored_and_a_larger_one_is_refused),
    TEST(settings_reach_blocks_by_name_and_heads_by_label),
    TEST(a_resumed_job_may_change_its_precision_and_not_its_graph),
    TEST(the_page_lists_exactly_the_keys_that_each_section_accepts),
    CU_TEST_INFO_NULL,
};
