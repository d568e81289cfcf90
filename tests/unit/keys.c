/* The map of a keyed table against a plain list, and the keys of values. */
#include "base/key_map.h"
#include "data/encode/ids.h"
#include "support/harness.h"

enum {
    ROWS = 2 * GROUP_ROWS + 300,
    KEY_COUNT = 4000,
    STEPS = 60,
    KEYS_IN_A_STEP = 500,
    KEPT_STEPS = 9
};

static uint64_t key_number(int64_t number)
{
    return number == 0 ? 0 : random_bits(7, (uint64_t)number);
}

static uint32_t scan_for(const key_map *map, uint64_t key)
{
    uint32_t place = 0;
    while (place < ROWS && !(map->last_seen[place] && map->keys[place] == key)) {
        place++;
    }
    return place;
}

static uint32_t scan_for_oldest(const key_map *map, uint64_t key, uint32_t step)
{
    range group =
        key_spot(key, ROWS) < GROUP_ROWS ? (range){0, GROUP_ROWS} : (range){GROUP_ROWS, ROWS};
    int64_t oldest = group.begin;
    for (int64_t place = group.begin; place < group.end; place++) {
        oldest = map->last_seen[place] < map->last_seen[oldest] ? place : oldest;
    }
    return map->last_seen[oldest] < step ? (uint32_t)oldest : ROWS;
}

static bool meets_key(key_map *map, uint64_t key, uint32_t step)
{
    uint32_t place = 0;
    key_map_find_all(map, &key, 1, step, &place);
    if (place != scan_for(map, key) || place != ROWS) {
        return place == scan_for(map, key) && map->last_seen[place] == step;
    }
    place = key_map_offer(map, key, step);
    bool is_oldest = place == scan_for_oldest(map, key, step);
    if (place != ROWS) {
        key_map_put(map, place, key, step);
    }
    return is_oldest;
}

static void a_map_finds_replaces_and_expires_as_a_scan_would(void)
{
    dice d = {.seed = 3};
    key_map map = {ROWS, .rows = {0, ROWS}};
    MUST(key_map_init(&test_memory, &map));
    bool all_agree = true;
    for (uint32_t step = 1; step <= STEPS; step++) {
        for (int i = 0; i < (step % 20 ? KEYS_IN_A_STEP : 2 * KEY_COUNT); i++) {
            all_agree &= meets_key(&map, key_number(roll(&d, KEY_COUNT)), step);
        }
        uint32_t oldest_kept = step > KEPT_STEPS ? step - KEPT_STEPS : 0;
        int64_t kept = 0;
        for (int64_t place = 0; place < ROWS; place++) {
            kept += map.last_seen[place] > 0 && map.last_seen[place] >= oldest_kept;
        }
        key_map_expire(&map, oldest_kept, NULL, NULL);
        MUST(step % 7 ? SB_OK : key_map_rebuild(&map));
        all_agree &= map.count == kept;
    }
    CU_ASSERT(all_agree);
    map.keys[1] = map.keys[0];
    ASSERT_REFUSED(key_map_rebuild(&map), "cannot have row 1");
}

static void a_plain_whole_number_is_its_own_key_and_all_else_is_hashed(void)
{
    static const struct {
        const char *text;
        uint64_t key;
    } numbers[] = {{"0", 0},
                   {"0.0", 0},
                   {"260.0", 260},
                   {"-1", UINT64_MAX},
                   {"18446744073709551615", UINT64_MAX},
                   {"-9223372036854775808", UINT64_C(1) << 63}};
    static const char *const others[] = {"07",
                                         "+7",
                                         "-0",
                                         "-",
                                         ".0",
                                         "7.00",
                                         "7.5",
                                         "1e3",
                                         "7a",
                                         "18446744073709551616",
                                         "-9223372036854775809"};
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        CU_ASSERT_EQUAL(key_of_value(span_of(numbers[i].text)), numbers[i].key);
    }
    for (int i = 0; i < COUNT_OF(others); i++) {
        CU_ASSERT_EQUAL(key_of_value(span_of(others[i])), hash_span(span_of(others[i])));
    }
}

const CU_TestInfo KEY_TESTS[] = {
    TEST(a_map_finds_replaces_and_expires_as_a_scan_would),
    TEST(a_plain_whole_number_is_its_own_key_and_all_else_is_hashed),
    CU_TEST_INFO_NULL,
};
