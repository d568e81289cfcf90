/* A chain of overlays against plain arrays. Under the sanitizers, this also shows that each node is
 * freed once, and not too soon. */
#include "base/overlay.h"

#include "support/harness.h"

enum { KEYS = 700, PLACES = 5, ROUNDS = 400, MOST_CHANGES = 300, ABSENT = -1 };

typedef struct kept_overlay {
    arena memory;
    overlay *overlay; /* or NULL */
    int64_t numbers[KEYS];
} kept_overlay;

static void forget(kept_overlay *kept)
{
    arena_release(&kept->memory);
    kept->overlay = NULL;
    for (int key = 0; key < KEYS; key++) {
        kept->numbers[key] = ABSENT;
    }
}

static void derive_and_change(dice *d, const kept_overlay *old, kept_overlay *made)
{
    MUST(overlay_derive(&made->memory, old->overlay, &made->overlay));
    memcpy(made->numbers, old->numbers, sizeof made->numbers);
    for (int64_t left = roll(d, MOST_CHANGES); left > 0; left--) {
        int64_t key = roll(d, KEYS);
        int64_t number = made->numbers[key] = roll(d, 3) ? roll(d, 1000) : ABSENT;
        overlay_prefetch(made->overlay, (sb_ints){&key, 1, SB_INT64});
        MUST(number == ABSENT ? overlay_remove(made->overlay, (uint64_t)key)
                              : overlay_put_number(made->overlay, (uint64_t)key, number));
    }
}

static bool has_its_numbers(const kept_overlay *kept)
{
    bool has_all = true;
    for (int key = 0; key < KEYS; key++) {
        has_all &= overlay_find_number(kept->overlay, (uint64_t)key, ABSENT) == kept->numbers[key];
    }
    return has_all;
}

/* Older overlays are released in any order. Some new ones are given up, as after a delta that
 * fails, and at times the chain ends while older ones remain, as at a reload. */
static void each_keeps_its_entries_whichever_others_are_changed_or_released(void)
{
    dice d = {.seed = 1};
    kept_overlay *all = NEW(kept_overlay, PLACES);
    int64_t newest = 0;
    for (int i = 0; i < PLACES; i++) {
        forget(&all[i]);
    }
    for (int round = 0; round < ROUNDS; round++) {
        int64_t next = (newest + 1 + roll(&d, PLACES - 1)) % PLACES;
        forget(&all[next]);
        derive_and_change(&d, &all[newest], &all[next]);
        if (roll(&d, 4) == 0) {
            forget(&all[next]);
        } else {
            newest = next;
        }
        if (roll(&d, 30) == 0) {
            forget(&all[newest]);
        }
        for (int i = 0; i < PLACES; i++) {
            CU_ASSERT(has_its_numbers(&all[i]));
        }
    }
    for (int i = 0; i < PLACES; i++) {
        forget(&all[i]);
    }
}

const CU_TestInfo OVERLAY_TESTS[] = {
    TEST(each_keeps_its_entries_whichever_others_are_changed_or_released),
    CU_TEST_INFO_NULL,
};
