/* Which dense layers a continued run must not take over from another job. */
#include "run/train/stale_tensors.h"

#include "support/harness.h"

static const char JOB[] = "data: {label: [clicked, bought], dense: [age, price]}\n"
                          "tables:\n"
                          "- {name: users, dim: 4, features: [user]}\n"
                          "- {name: items, dim: 4, features: [item, history]}\n"
                          "- {name: shops, dim: 4, features: [shop]}\n"
                          "model:\n"
                          "  type: graph\n"
                          "  blocks:\n"
                          "  - {name: u, type: mlp, inputs: [user, history, age], widths: [4, 4]}\n"
                          "  - {name: u.0, type: mlp, inputs: [dense], widths: [4]}\n"
                          "  - {name: pairs, type: dot, inputs: [u, item]}\n"
                          "  - {name: mix, type: cross, inputs: [pairs, shop], layers: 2}\n"
                          "  heads:\n"
                          "  - {label: clicked, inputs: [mix], widths: [4]}\n"
                          "  - {label: bought, inputs: [u.0, u], widths: [4]}\n";

static const char *const LAYERS[] = {"blocks.u.0",   "blocks.u.1", "blocks.u.0.0", "blocks.mix.0",
                                     "blocks.mix.1", "heads.0.0",  "heads.0.1",    "heads.1.0",
                                     "heads.1.1",    NULL};

typedef struct change {
    const char *settings[2];
    const char *stale; /* the layers, each followed by a space, or by "=0 " if it is cleared */
    const char *reason;
    const char *fresh_table;
} change;

static stale_tensors found_after(const char *text, const change *c)
{
    const sb_job *saved = NULL;
    const sb_job *job = NULL;
    sb_job_options options = {sizeof options, c->settings,
                              .setting_count = !!c->settings[0] + !!c->settings[1]};
    dictionary fresh = {0};
    stale_tensors found;
    MUST(job_parse(&test_memory, "saved", span_of(text), NULL, &saved));
    MUST(job_parse(&test_memory, "job", span_of(text), &options, &job));
    MUST(c->fresh_table ? dictionary_add_unique(&test_memory, &fresh, c->fresh_table, "") : SB_OK);
    MUST(stale_tensors_find(&test_memory, saved, job, &fresh, &found));
    return found;
}

/* `layers` ends with NULL. */
static void check_change_of(const char *job, const char *const *layers, const change *c)
{
    stale_tensors found = found_after(job, c);
    const char *stale = "";
    for (int i = 0; layers[i]; i++) {
        const char *name = NULL;
        const char *earlier = stale;
        MUST(arena_print(&test_memory, &name, "%s.weight", layers[i]));
        if (tensor_is_stale(&found, name)) {
            MUST(arena_print(&test_memory, &stale, "%s%s%s ", earlier, layers[i],
                             tensor_is_cleared(&found, name) ? "=0" : ""));
        }
    }
    const char *reason = found.reasons.count ? found.reasons.items[0] : "";
    bool is_right = strcmp(stale, c->stale) == 0 &&
                    (c->reason ? strstr(reason, c->reason) != NULL : !reason[0]);
    if (!is_right) {
        fprintf(stderr, "wanted \"%s\", found \"%s\": %s\n", c->stale, stale, reason);
    }
    CU_ASSERT(is_right);
}

static void check_change(const change *c)
{
    check_change_of(JOB, LAYERS, c);
}

#define USERS "{name: users, dim: 4, features: [user]}"
#define OTHERS \
    "{name: shops, dim: 4, features: [shop]}, {name: items, dim: 4, features: [history, item]}"
#define AFTER_PAIRS "blocks.mix.0 blocks.mix.1 heads.0.0 "

static void a_change_that_no_layer_sees_spoils_none(void)
{
    const change changes[] = {
        {{"tables=[" OTHERS ", " USERS "]"}, .stale = ""},
        {{"tables=[{name: unread, dim: 2}, " USERS ", " OTHERS "]"}, "", .fresh_table = "unread"},
        {{"model.blocks.1.inputs=[age, price]"}, .stale = ""},
        {{"model.blocks.1.inputs=[age, price]", "data.dense=[price, more, age]"}, .stale = ""},
        {{"data.dense=[age, PRICE]"}, .stale = ""},
        {{"model.blocks.pairs.name=dots", "model.blocks.mix.inputs=[dots, shop]"}, .stale = ""},
        {{"model.blocks.mix.layers=3", "model.blocks.u.dropout=0.5"}, .stale = ""},
    };
    for (int i = 0; i < COUNT_OF(changes); i++) {
        check_change(&changes[i]);
    }
}

static void other_inputs_spoil_the_layers_up_to_the_next_mlp(void)
{
    const change changes[] = {
        {{"model.blocks.u.inputs=[history, user, age]"},
         "blocks.u.0 ",
         .reason = "block \"u\" would get other inputs, from \"history\" on"},
        {{"model.blocks.u.inputs=[user, item, age]"}, "blocks.u.0 ", .reason = "\"item\""},
        {{"model.blocks.u.inputs=[user, history, price]"}, "blocks.u.0 ", .reason = "\"price\""},
        {{"model.blocks.u.inputs=[user, history]"},
         "blocks.u.0 ",
         .reason = "fewer inputs, from \"age\" on"},
        {{"data.dense=[price, age]"}, "blocks.u.0.0 ", .reason = "\"dense\""},
        {{"data.dense_transform=none"}, "blocks.u.0 blocks.u.0.0 ", .reason = "\"age\""},
        {{"data.standardize=true"}, "blocks.u.0 blocks.u.0.0 ", .reason = "\"age\""},
        {{"tables=[" USERS ", " OTHERS ", {name: more, dim: 4, features: [user]}]"},
         "blocks.u.0 ",
         "\"user\"",
         "more"},
        {{NULL}, AFTER_PAIRS, "block \"mix\" would get other inputs, from \"shop\" on", "shops"},
        {{"tables.items.pooling=mean"}, "blocks.u.0 " AFTER_PAIRS, .reason = "\"history\""},
        {{"model.blocks.pairs.inputs=[u, user]"}, AFTER_PAIRS, .reason = "\"pairs\""},
        {{"model.heads.bought.inputs=[u, u.0]"}, "heads.1.0 ", .reason = "head 1 would get other"},
    };
    for (int i = 0; i < COUNT_OF(changes); i++) {
        check_change(&changes[i]);
    }
}

static void a_layer_with_another_role_is_spoiled(void)
{
    const change changes[] = {
        {{"model.blocks.u.widths=[4, 4, 4]"}, AFTER_PAIRS "heads.1.0 ", .reason = "\"pairs\""},
        {{"model.blocks.1={name: u.0, type: cross, inputs: dense}"},
         "blocks.u.0.0 heads.1.0 ",
         .reason = "block \"u.0\" had type: mlp"},
        {{"model.blocks.mix.rank=5"}, "blocks.mix.0 blocks.mix.1 ", .reason = "another rank"},
        {{"model.heads.clicked.widths=[4, 1]"}, "heads.0.1 ", .reason = "number of layers"},
        {{"data.label=[clicked, {column: bought, threshold: 3}]"},
         "heads.1.1=0 ",
         .reason = "head 1 is for a label of another meaning"},
        {{"data.label=[bought, clicked]"},
         "heads.0.0 heads.0.1=0 heads.1.0 heads.1.1=0 ",
         .reason = "head 0"},
    };
    for (int i = 0; i < COUNT_OF(changes); i++) {
        check_change(&changes[i]);
    }
}

static const char RANKER[] =
    "data: {label: [clicked, bought]}\n"
    "tables: [{name: users, dim: 4, features: [user, country]},\n"
    "         {name: items, dim: 4, features: [item, shop]},\n"
    "         {name: past, dim: 4, features: [seen, liked]}]\n"
    "model:\n"
    "  type: graph\n"
    "  blocks:\n"
    "  - {name: e, type: experts, inputs: [user, country], count: 2, widths: [4, 4]}\n"
    "  - {name: e.0, type: experts, inputs: [item], count: 2, widths: [4]}\n"
    "  - {name: a, type: attention, query: [e], keys: [seen], widths: [4]}\n"
    "  heads: [{label: clicked, inputs: [a]}, {label: bought, inputs: [e, e.0]}]\n";

static const char *const RANKER_LAYERS[] = {"experts.e.0.0",   "experts.e.0.1",  "experts.e.1.0",
                                            "experts.e.0.0.0", "blocks.a.gate0", "blocks.a.0",
                                            "blocks.a.1",      "heads.0.0",      "heads.1.gate0",
                                            "heads.1.gate1",   "heads.1.0",      NULL};

static void other_queries_keys_experts_and_losses_spoil_what_depends_on_them(void)
{
    const change changes[] = {
        {{"tables.past.pooling=mean", "model.blocks.e.dropout=0.5"}, .stale = ""},
        {{"model.blocks.a.query=[item]"},
         "blocks.a.0 ",
         .reason = "block \"a\" would get other inputs"},
        {{"model.blocks.a.query=[e.0]"}, "blocks.a.gate0 blocks.a.0 ", .reason = "\"e.0\""},
        {{"model.blocks.a.keys=[liked]"},
         "blocks.a.0 heads.0.0 ",
         .reason = "other keys, from \"liked\" on"},
        {{NULL}, "blocks.a.0 heads.0.0 ", "other keys, from \"seen\" on", "past"},
        {{"model.blocks.a.softmax=true"}, "blocks.a.1 heads.0.0 ", .reason = "had no softmax"},
        {{"model.blocks.a.widths=[4, 1]"}, "blocks.a.1 ", .reason = "number of layers"},
        {{"model.blocks.a={name: a, type: mlp, inputs: e, widths: [4, 1]}"},
         "blocks.a.0 blocks.a.1 heads.0.0 ",
         .reason = "had type: attention"},
        {{"model.blocks.e.inputs=[country, user]"},
         "experts.e.0.0 experts.e.1.0 blocks.a.gate0 heads.1.gate0 ",
         .reason = "block \"e\" would get other inputs"},
        {{"model.blocks.e.count=3"},
         "blocks.a.gate0 heads.1.gate0 ",
         .reason = "block \"a\" had a gate for other experts"},
        {{"model.blocks.e.widths=[4]"},
         "blocks.a.gate0 blocks.a.0 heads.1.gate0 heads.1.0 ",
         .reason = "\"e\""},
        {{"model.heads.bought.inputs=[e.0, e]"},
         "heads.1.gate0 heads.1.gate1 heads.1.0 ",
         .reason = "head 1"},
        {{"data.label=[clicked, {column: bought, loss: poisson}]"},
         "heads.1.0=0 ",
         .reason = "poisson"},
        {{"data.label=[clicked, {column: bought, given: clicked}]"},
         "heads.1.0=0 ",
         .reason = "given"},
    };
    for (int i = 0; i < COUNT_OF(changes); i++) {
        check_change_of(RANKER, RANKER_LAYERS, &changes[i]);
    }
}

/* Three vectors of one float have three products, so the shapes would agree. */
static void the_other_preset_spoils_the_first_top_layer(void)
{
    const char *text = "tables: [{name: t, dim: 1, features: [a, b, c]}]\nmodel: {top: [2, 1]}";
    stale_tensors found = found_after(text, &(change){.settings = {"model.type=dcn"}});
    CU_ASSERT(tensor_is_stale(&found, "over_arch.model.0._mlp.0._linear.weight"));
    CU_ASSERT(tensor_is_stale(&found, "inter_arch.crossnet.V_kernels.1"));
    CU_ASSERT_FALSE(tensor_is_stale(&found, "over_arch.model.1.weight"));
}

const CU_TestInfo STALE_TENSOR_TESTS[] = {
    TEST(a_change_that_no_layer_sees_spoils_none),
    TEST(other_inputs_spoil_the_layers_up_to_the_next_mlp),
    TEST(a_layer_with_another_role_is_spoiled),
    TEST(other_queries_keys_experts_and_losses_spoil_what_depends_on_them),
    TEST(the_other_preset_spoils_the_first_top_layer),
    CU_TEST_INFO_NULL,
};
