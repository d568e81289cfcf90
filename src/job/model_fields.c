/* Reads and writes the model section: a preset, or a graph's blocks and heads. */
#include "job/model_fields.h"

#include "base/numbers.h"
#include "job/labels.h"
#include "job/wiring.h"

enum { MAX_LAYER_WIDTH = 1 << 20, MAX_BLOCKS = 1024, MAX_BLOCK_NAME_BYTES = 255, UNSTATED = -1 };
enum { MAX_EXPERTS = 256 };
enum { MAX_GRAPH_INPUTS = 65536 }; /* of all blocks, and again of all heads */
#define MAX_DROPOUT 0.99

static const char *const MODEL_NAMES[] = {
    [MODEL_DLRM] = "dlrm", [MODEL_DCN] = "dcn", [MODEL_GRAPH] = "graph", NULL};
const char *const PRECISION_NAMES[] = {
    [PRECISION_FP32] = "fp32", [PRECISION_BF16] = "bf16", [PRECISION_AUTO] = "auto", NULL};
const char *const BLOCK_NAMES[] = {[BLOCK_MLP] = "mlp",         [BLOCK_CROSS] = "cross",
                                   [BLOCK_DOT] = "dot",         [BLOCK_ATTENTION] = "attention",
                                   [BLOCK_EXPERTS] = "experts", NULL};

// clang-format off
#define WIDTHS_FIELD(key, offset) \
    {key, &SIZES, offset, .least = 1, .most = MAX_LAYER_WIDTH, .most_items = MAX_SIZE_ITEMS}
// clang-format on

/* The first two are common to all types. BLOCK_KEYS says which types have the rest. */
enum {
    KEY_NAME,
    KEY_TYPE,
    KEY_INPUTS,
    KEY_WIDTHS,
    KEY_DROPOUT,
    KEY_LAYERS,
    KEY_RANK,
    KEY_QUERY,
    KEY_KEYS,
    KEY_SOFTMAX,
    KEY_EXPERTS,
    KEY_COUNT
};

static const field BLOCK_FIELDS[KEY_COUNT + 1] = {
    [KEY_NAME] = {"name", &TEXT, .offset = offsetof(block_config, name)},
    [KEY_TYPE] = {"type", &CHOICE, offsetof(block_config, type), .choices = BLOCK_NAMES},
    [KEY_INPUTS] = {"inputs", &NAMES, .offset = offsetof(block_config, inputs)},
    [KEY_WIDTHS] = WIDTHS_FIELD("widths", offsetof(block_config, widths)),
    [KEY_DROPOUT] = {"dropout", &REAL, offsetof(block_config, dropout), .most = MAX_DROPOUT},
    [KEY_LAYERS] = {"layers", &INTEGER, offsetof(block_config, layers), .least = 1,
                    .most = MAX_SIZE_ITEMS},
    [KEY_RANK] = {"rank", &INTEGER, offsetof(block_config, rank), .least = 1,
                  .most = MAX_LAYER_WIDTH},
    [KEY_QUERY] = {"query", &NAMES, .offset = offsetof(block_config, query)},
    [KEY_KEYS] = {"keys", &NAMES, .offset = offsetof(block_config, keys)},
    [KEY_SOFTMAX] = {"softmax", &FLAG, .offset = offsetof(block_config, softmax)},
    [KEY_EXPERTS] = {"count", &INTEGER, offsetof(block_config, count), .least = 1,
                     .most = MAX_EXPERTS},
};

typedef enum key_use { REFUSED, ALLOWED, NEEDED } key_use;

static const key_use BLOCK_KEYS[][KEY_COUNT] = {
    [BLOCK_MLP] = {[KEY_INPUTS] = NEEDED, [KEY_WIDTHS] = NEEDED, [KEY_DROPOUT] = ALLOWED},
    [BLOCK_CROSS] = {[KEY_INPUTS] = NEEDED, [KEY_LAYERS] = ALLOWED, [KEY_RANK] = ALLOWED},
    [BLOCK_DOT] = {[KEY_INPUTS] = NEEDED},
    [BLOCK_ATTENTION] =
        {[KEY_QUERY] = NEEDED, [KEY_KEYS] = NEEDED, [KEY_WIDTHS] = NEEDED, [KEY_SOFTMAX] = ALLOWED},
    [BLOCK_EXPERTS] = {[KEY_INPUTS] = NEEDED,
                       [KEY_EXPERTS] = NEEDED,
                       [KEY_WIDTHS] = NEEDED,
                       [KEY_DROPOUT] = ALLOWED},
};
enum { BLOCK_TYPE_COUNT = COUNT_OF(BLOCK_KEYS) };

static const char *first_type_with(int key)
{
    int type = 0;
    while (type < BLOCK_TYPE_COUNT - 1 && BLOCK_KEYS[type][key] == REFUSED) {
        type++;
    }
    return BLOCK_NAMES[type];
}

static sb_status check_key(const block_config *block, int key)
{
    SCOPED_ARENA(scratch);
    const field *spec = &BLOCK_FIELDS[key];
    const char *type = BLOCK_NAMES[block->type];
    key_use use = BLOCK_KEYS[block->type][key];
    json_t *value = spec->type->write(spec, (const char *)block + spec->offset);
    SB_TRY(json_own(&scratch, value));
    if (use == REFUSED && !json_is_null(value) && !json_is_false(value)) {
        return REFUSE("%s belongs to type: %s, not to type: %s; %s", spec->key,
                      first_type_with(key), type,
                      key == KEY_INPUTS ? "give query and keys instead" : "remove it");
    }
    if (use == NEEDED && json_is_null(value)) {
        return REFUSE("type: %s needs %s", type, spec->key);
    }
    return use == NEEDED && json_is_array(value) && json_array_size(value) == 0
               ? REFUSE("%s is empty; list at least one", spec->key)
               : SB_OK;
}

static sb_status complete_block(block_config *block)
{
    for (int key = KEY_INPUTS; key < KEY_COUNT; key++) {
        SB_TRY(check_key(block, key));
    }
    block->inputs = block->type == BLOCK_ATTENTION ? block->query : block->inputs;
    block->dropout = isnan(block->dropout) ? 0 : block->dropout;
    if (BLOCK_KEYS[block->type][KEY_LAYERS] != REFUSED) {
        block->layers = max64(block->layers, 1);
    }
    return SB_OK;
}

static sb_status read_block(arena *memory, const field *spec, const tree_node *value,
                            block_config *block)
{
    *block =
        (block_config){.type = (block_type)BLOCK_TYPE_COUNT, .dropout = NAN, .place = value->place};
    SB_TRY(SECTION.read(memory, spec, value, block));
    if (!block->name || !BLOCK_NAMES[block->type]) {
        return REFUSE("%s: a block needs a name and a type, as in {name: tower, type: mlp, inputs: "
                      "[user], widths: [64]}",
                      block->place);
    }
    if (strlen(block->name) > MAX_BLOCK_NAME_BYTES) {
        return REFUSE("%s: a block's name has up to %d bytes", block->place, MAX_BLOCK_NAME_BYTES);
    }
    return status_at(complete_block(block), "%s: block \"%s\"", block->place, block->name);
}

/* Counts as it reads, since aliases let a short file repeat a long list of inputs. */
static sb_status read_blocks(arena *memory, const field *spec, const tree_node *value, void *target)
{
    block_list *blocks = target;
    const tree_node *nodes = value->kind == NODE_LIST ? value->children : value;
    blocks->count = value->kind == NODE_LIST ? value->child_count : 1;
    if (blocks->count > MAX_BLOCKS) {
        return REFUSE("%s: a graph has up to %d blocks", nodes[MAX_BLOCKS].place, MAX_BLOCKS);
    }
    SB_TRY(RESERVE(memory, blocks->items, blocks->count));
    int64_t input_count = 0;
    for (int64_t i = 0; i < blocks->count; i++) {
        SB_TRY(read_block(memory, spec, &nodes[i], &blocks->items[i]));
        input_count += blocks->items[i].inputs.count + blocks->items[i].keys.count;
        if (input_count > MAX_GRAPH_INPUTS) {
            return REFUSE("%s: the blocks have more than %d inputs in all", nodes[i].place,
                          MAX_GRAPH_INPUTS);
        }
    }
    return SB_OK;
}

static json_t *write_block(const field *spec, const void *source)
{
    const block_config *block = source;
    json_t *written = SECTION.write(spec, block);
    for (int key = KEY_INPUTS; key < KEY_COUNT; key++) {
        if (BLOCK_KEYS[block->type][key] == REFUSED) {
            json_object_del(written, BLOCK_FIELDS[key].key);
        }
    }
    return written;
}

static json_t *write_blocks(const field *spec, const void *source)
{
    return ((const block_list *)source)->count ? list_write(spec, source) : json_null();
}

static const field_type BLOCK = {.write = write_block};
static const field_type BLOCKS = {read_blocks, write_blocks, &BLOCK, sizeof(block_config)};

static const field HEAD_FIELDS[] = {
    {"label", &TEXT, .offset = offsetof(head_config, label)},
    {"inputs", &NAMES, .offset = offsetof(head_config, inputs)},
    WIDTHS_FIELD("widths", offsetof(head_config, widths)),
    {0},
};

static sb_status read_head(arena *memory, const field *spec, const tree_node *value, void *target)
{
    head_config *head = target;
    *head = (head_config){.place = value->place};
    SB_TRY(SECTION.read(memory, spec, value, head));
    head->widths = head->widths.count ? head->widths : (size_list){0};
    return head->inputs.count > 0
               ? SB_OK
               : REFUSE("%s: a head needs inputs, as in {inputs: [user, item], widths: [64]}",
                        head->place);
}

static sb_status read_heads(arena *memory, const field *spec, const tree_node *value, void *target)
{
    const head_list *heads = target;
    SB_TRY(list_read(memory, spec, value, target));
    int64_t input_count = 0;
    for (const head_config *head = heads->items; head < heads->items + heads->count; head++) {
        input_count += head->inputs.count;
        if (input_count > MAX_GRAPH_INPUTS) {
            return REFUSE("%s: the heads have more than %d inputs in all", head->place,
                          MAX_GRAPH_INPUTS);
        }
    }
    return SB_OK;
}

static const field_type HEAD = {read_head, .write = section_write};
static const field_type HEADS = {read_heads, list_write, &HEAD, sizeof(head_config)};

const field MODEL_FIELDS[] = {
    {"type", &CHOICE, offsetof(model_config, type), .choices = MODEL_NAMES},
    {"precision", &CHOICE, offsetof(model_config, precision), .choices = PRECISION_NAMES},
    WIDTHS_FIELD("bottom", offsetof(model_config, bottom)),
    WIDTHS_FIELD("top", offsetof(model_config, top)),
    {"cross_layers", &INTEGER, offsetof(model_config, cross_layers), .most = MAX_SIZE_ITEMS},
    {"cross_rank", &INTEGER, offsetof(model_config, cross_rank), .least = 1,
     .most = MAX_LAYER_WIDTH},
    {"blocks", &BLOCKS, offsetof(model_config, blocks), .fields = BLOCK_FIELDS},
    {"heads", &HEADS, offsetof(model_config, heads), .most_items = SB_MAX_LABELS,
     .fields = HEAD_FIELDS},
    {"dropout", &REAL, offsetof(model_config, dropout), .most = MAX_DROPOUT},
    {0},
};

static sb_status check_preset(const model_config *model)
{
    if (model->blocks.items || model->heads.items) {
        return REFUSE("blocks and heads belong to type: graph, and this model has type: %s",
                      MODEL_NAMES[model->type]);
    }
    if (model->type == MODEL_DLRM && (model->cross_layers > 0 || model->cross_rank)) {
        return REFUSE("cross_layers and cross_rank belong to type: dcn");
    }
    if (model->cross_rank && model->cross_layers == UNSTATED) {
        return REFUSE("cross_rank needs cross_layers, as in cross_layers: 2, cross_rank: 32");
    }
    return SB_OK;
}

static sb_status check_graph(const model_config *model)
{
    if (model->bottom.items || model->top.items) {
        return REFUSE("bottom and top belong to type: dlrm and dcn; in a graph, give widths to an "
                      "mlp block or a head");
    }
    if (model->cross_layers != UNSTATED || model->cross_rank) {
        return REFUSE("cross_layers and cross_rank belong to type: dcn; in a graph, give layers "
                      "and rank to a cross block");
    }
    return model->heads.count > 0
               ? SB_OK
               : REFUSE("a graph needs heads, as in heads: [{inputs: [user, item], widths: [64]}]");
}

static sb_status read_model(arena *memory, const field *spec, const tree_node *value, void *target)
{
    model_config *model = target;
    *model = (model_config){.cross_layers = UNSTATED, .place = value->place};
    SB_TRY(SECTION.read(memory, spec, value, model));
    SB_TRY(status_at(model->type == MODEL_GRAPH ? check_graph(model) : check_preset(model),
                     "%s: model", value->place));
    model->cross_layers = max64(model->cross_layers, 0);
    return SB_OK;
}

/* fp32 is left out, so that a preset's stored job also opens in releases without that key. */
static json_t *write_model(const field *spec, const void *source)
{
    const model_config *model = source;
    if (!model->place) {
        return json_null();
    }
    json_t *written = SECTION.write(spec, model);
    if (model->precision == PRECISION_FP32) {
        json_object_del(written, "precision");
    }
    if (model->type == MODEL_GRAPH) {
        json_object_del(written, "cross_layers");
    }
    return written;
}

const field_type MODEL = {read_model, .write = write_model};

static sb_status check_top(const model_config *model)
{
    int64_t last = model->top.count ? model->top.items[model->top.count - 1] : 0;
    return last == 1 || last == model->label_count
               ? SB_OK
               : REFUSE("%s: model: top must end in 1, the logit of each label, as in top: [64, 1]",
                        model->place);
}

sb_status model_complete(sb_job *job)
{
    model_config *model = &job->model;
    model->label_count = data_label_count(&job->data);
    for (int64_t i = 0; i < model->label_count; i++) {
        model->label_weights[i] = data_label(&job->data, i).weight;
        model->label_losses[i] = data_label(&job->data, i).loss;
    }
    if (model->type != MODEL_GRAPH) {
        return check_top(model);
    }
    SB_TRY(wiring_match_heads(&job->data, model));
    return wiring_check(job);
}
