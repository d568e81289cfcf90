/* The rates' names and defaults, and their file. */
#include "plan/cost/profile.h"

#include "format/version.h"
#include "job/schema.h"

/* Measured on two Zen 3 cores, except for a network of 100 Gbit/s. */
static const struct {
    const char *name;
    double ns;
} RATES[RATE_COUNT] = {
    [RATE_PACKED_ID] = {"packed_id", 1.2},
    [RATE_SEARCHED_BAG] = {"searched_bag", 6},
    [RATE_SEARCHED_ID] = {"searched_id", 1},
    [RATE_DEALT_ID] = {"dealt_id", 8},
    [RATE_FEATURE] = {"feature", 500},
    [RATE_PARCEL] = {"parcel", 200},
    [RATE_SAMPLE_VECTOR] = {"sample_vector", 6},
    [RATE_SAMPLE_FLOAT] = {"sample_float", 0.75},
    [RATE_PARTIAL_FLOAT] = {"partial_float", 0.55},
    [RATE_OWNED_ID] = {"owned_id", 1},
    [RATE_SORTED_ID] = {"sorted_id", 1.8},
    [RATE_ID_FLOAT] = {"id_float", 0.33},
    [RATE_BAG_FLOAT] = {"bag_float", 0.9},
    [RATE_ROW] = {"row", 20},
    [RATE_ROW_FLOAT] = {"row_float", 0.6},
    [RATE_MISSED_ROW] = {"missed_row", 25},
    [RATE_MISSED_FLOAT] = {"missed_float", 0.55},
    [RATE_COLLECTIVE] = {"collective", 700},
    [RATE_NEAR_LATENCY] = {"near_latency", 700},
    [RATE_NEAR_MESSAGE] = {"near_message", 300},
    [RATE_NEAR_BYTE] = {"near_byte", 0.16},
    [RATE_FAR_LATENCY] = {"far_latency", 3000},
    [RATE_FAR_MESSAGE] = {"far_message", 750},
    [RATE_FAR_BYTE] = {"far_byte", 0.08},
    [RATE_SUMMED_FLOAT] = {"summed_float", 0.25},
    [RATE_FLOP] = {"flop", 0.0125},
    [RATE_MIXED_FLOP] = {"mixed_flop", 0.0125},
    [RATE_ACTIVATION] = {"activation", 0.65},
    [RATE_PRODUCT] = {"product", 0.02},
    [RATE_WEIGHT] = {"weight", 1.6},
};

typedef struct profile_file {
    int64_t format_version;
    profile rates;
} profile_file;

typedef struct profile_fields {
    field rates[RATE_COUNT + 1];
    field sections[3];
    field whole;
} profile_fields;

static void describe_fields(profile_fields *f)
{
    *f = (profile_fields){
        .sections = {{"format_version", &INTEGER, offsetof(profile_file, format_version),
                      .least = 1, .most = PROFILE_VERSION},
                     {"nanoseconds", &SECTION, offsetof(profile_file, rates), .fields = f->rates}},
        .whole = {"the profile", .fields = f->sections}};
    for (size_t i = 0; i < RATE_COUNT; i++) {
        f->rates[i] = (field){RATES[i].name, &REAL, i * sizeof(double), .most = 1e9};
    }
}

sb_status profile_load(const char *path, profile *p)
{
    SCOPED_ARENA(scratch);
    profile_file contents = {0};
    for (int i = 0; i < RATE_COUNT; i++) {
        contents.rates.ns[i] = RATES[i].ns;
    }
    if (path) {
        tree_node root;
        profile_fields fields;
        describe_fields(&fields);
        SB_TRY(document_load(&scratch, path, &root));
        SB_TRY(SECTION.read(&scratch, &fields.whole, &root, &contents));
    }
    *p = contents.rates;
    return SB_OK;
}

json_t *profile_to_json(const profile *p)
{
    profile_fields fields;
    describe_fields(&fields);
    return SECTION.write(&fields.whole, &(profile_file){PROFILE_VERSION, *p});
}
