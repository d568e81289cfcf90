/* Every search numbers the samples' distinct keys in a hash table, and gives up once they are too
 * many. So a batch with nothing to share is left after a part of one pass. */
#include "nn/domains.h"

#include "base/dictionary.h"
#include "base/random.h"

#define INLINE static inline __attribute__((always_inline))

/* A search must be able to save at least this many rows. */
enum { LEAST_SAVED_ROWS = 2 };

/* Equal domains are one object, unless this many others were found in between. */
enum { REMEMBERED_DOMAINS = 32 };

/* Groups pay if they save a third of the rows. */
domain_finder domain_finder_of(bump *memory, int64_t sample_count, int64_t most_groups)
{
    int64_t paying = min64(sample_count * 2 / 3, sample_count - LEAST_SAVED_ROWS);
    return (domain_finder){
        memory, {.row_count = sample_count}, .most_groups = max64(min64(paying, most_groups), 0)};
}

/* A sample's key is its row of `numbers` if there are any, and else its entries in two lists. */
typedef struct key_source {
    const uint32_t *high;
    const uint32_t *low;
    sb_matrix numbers;
} key_source;

INLINE span numbers_of(const key_source *from, int64_t sample)
{
    return (span){(const char *)matrix_row(from->numbers, sample),
                  from->numbers.columns * (int64_t)sizeof(float)};
}

INLINE uint64_t key_of(const key_source *from, bool of_numbers, int64_t sample)
{
    return of_numbers ? hash_span(numbers_of(from, sample))
                      : (uint64_t)from->high[sample] << 32 | from->low[sample];
}

/* The table is at most a quarter full, so that a probe seldom goes on. */
static int slot_bits(int64_t most_groups)
{
    return bits_for(most_groups) + 2;
}

/* Fills in the finder's scratch. Returns the number of groups, or 0 if there are more than `most`.
 * A slot holds a group's number + 1. */
INLINE int64_t number_keys(const domain_finder *f, const key_source *from, bool of_numbers,
                           int64_t most)
{
    int bits = slot_bits(most);
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    memset(f->slots, 0, (mask + 1) * sizeof *f->slots);
    uint32_t count = 0;
    for (int64_t sample = 0; sample < f->samples.row_count; sample++) {
        uint64_t key = key_of(from, of_numbers, sample);
        uint64_t slot = random_bits(key, 0) & mask;
        for (uint32_t met = f->slots[slot]; met; met = f->slots[slot]) {
            if (f->keys[met - 1] == key &&
                (!of_numbers || span_equals(numbers_of(from, sample),
                                            numbers_of(from, f->first_sample[met - 1])))) {
                break;
            }
            slot = (slot + 1) & mask;
        }
        if (!f->slots[slot]) {
            if (count == most) {
                return 0;
            }
            f->keys[count] = key;
            f->first_sample[count] = (uint32_t)sample;
            f->slots[slot] = ++count;
        }
        f->row_of_sample[sample] = f->slots[slot] - 1;
    }
    return count;
}

static sb_status copy_of(bump *memory, const uint32_t *list, int64_t count, const uint32_t **copy)
{
    uint32_t *room = NULL;
    SB_TRY(BUMP(memory, room, count));
    *copy = memcpy(room, list, (size_t)count * sizeof *list);
    return SB_OK;
}

/* Gives the domain that the scratch describes. */
static sb_status keep_domain(domain_finder *f, int64_t group_count, const domain **kept)
{
    size_t bytes = (size_t)f->samples.row_count * sizeof *f->row_of_sample;
    *kept = f->newest;
    for (int age = 0; *kept && age < REMEMBERED_DOMAINS; *kept = (*kept)->older, age++) {
        if ((*kept)->row_count == group_count &&
            memcmp((*kept)->row_of_sample, f->row_of_sample, bytes) == 0) {
            return SB_OK;
        }
    }
    domain *added = NULL;
    SB_TRY(BUMP(f->memory, added, 1));
    *added = (domain){group_count, .older = f->newest};
    SB_TRY(copy_of(f->memory, f->row_of_sample, f->samples.row_count, &added->row_of_sample));
    SB_TRY(copy_of(f->memory, f->first_sample, group_count, &added->first_sample));
    *kept = f->newest = added;
    return SB_OK;
}

static sb_status search(domain_finder *f, key_source from, int64_t most, const domain **found)
{
    *found = &f->samples;
    if (most < 1) {
        return SB_OK;
    }
    if (!f->slots) {
        int64_t count = f->samples.row_count;
        SB_TRY(BUMP(f->memory, f->row_of_sample, count));
        SB_TRY(BUMP(f->memory, f->first_sample, count));
        SB_TRY(BUMP(f->memory, f->keys, count));
        SB_TRY(BUMP(f->memory, f->slots, INT64_C(1) << slot_bits(count)));
    }
    int64_t group_count =
        from.low ? number_keys(f, &from, false, most) : number_keys(f, &from, true, most);
    return group_count > 0 ? keep_domain(f, group_count, found) : SB_OK;
}

sb_status domain_of_bags(domain_finder *f, const uint32_t *bag_of_sample, const domain **found)
{
    return search(f, (key_source){bag_of_sample, .low = bag_of_sample}, f->most_groups, found);
}

sb_status domain_of_all_groups(domain_finder *f, const uint32_t *a, const uint32_t *b,
                               const domain **found)
{
    return search(f, (key_source){a, .low = b}, f->samples.row_count, found);
}

sb_status domain_of_numbers(domain_finder *f, sb_matrix numbers, const domain **found)
{
    return search(f, (key_source){.numbers = numbers}, f->most_groups, found);
}

/* Whether a sample is in the same coarse group as the first of its fine group. */
static bool follows_first(const domain *fine, const domain *coarse, int64_t sample)
{
    return coarse->row_of_sample[sample] ==
           coarse->row_of_sample[fine->first_sample[fine->row_of_sample[sample]]];
}

static bool refines(const domain *fine, const domain *coarse, int64_t sample_count)
{
    int64_t sample = 0;
    while (sample < sample_count && follows_first(fine, coarse, sample)) {
        sample++;
    }
    return sample == sample_count;
}

/* The last samples are seldom the first of their groups, which would always agree. */
bool domain_mostly_refines(const domain_finder *f, const domain *fine, const domain *coarse)
{
    enum { TRIED = 64 };
    int64_t count = f->samples.row_count;
    int64_t lead = 0;
    for (int64_t sample = max64(count - TRIED, 0); sample < count; sample++) {
        if (fine->first_sample[fine->row_of_sample[sample]] != sample) {
            lead += follows_first(fine, coarse, sample) ? 1 : -1;
        }
    }
    return lead >= 0;
}

sb_status domain_of_both(domain_finder *f, const domain *a, const domain *b, int64_t most,
                         const domain **found)
{
    const domain *fine = a->row_count >= b->row_count ? a : b;
    const domain *coarse = fine == a ? b : a;
    most = min64(most, f->most_groups);
    if (fine->row_count > most) {
        *found = &f->samples;
        return SB_OK;
    }
    if (a == b || refines(fine, coarse, f->samples.row_count)) {
        *found = fine;
        return SB_OK;
    }
    return search(f, (key_source){a->row_of_sample, .low = b->row_of_sample}, most, found);
}
