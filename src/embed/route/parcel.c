/* The sizes and the order of a parcel's arrays on the wire. */
#include "embed/route/parcel.h"

typedef enum part { PLACES, ENDS, IDS, USES, WEIGHTS, PART_COUNT } part;

enum { FEATURE_ROUTE_MASK = (1 << 30) - 1 };

/* No bag of a parcel is empty, so with as many bags as ids, each has one. */
static void measure_parts(const parcel *p, int64_t words[PART_COUNT])
{
    words[PLACES] = p->has_places ? p->bag_count : 0;
    words[ENDS] = p->bag_count < p->id_count ? p->bag_count : 0;
    words[IDS] = (int64_t)p->id_count * (p->table->keyed ? KEY_WORDS : 1);
    words[USES] = table_counts_ids(p->table) ? p->bag_count : 0;
    words[WEIGHTS] = p->is_weighted ? p->id_count : 0;
}

int64_t parcel_words(const parcel *p)
{
    int64_t words[PART_COUNT];
    int64_t total = HEADER_WORDS;
    measure_parts(p, words);
    for (part i = 0; i < PART_COUNT; i++) {
        total += words[i];
    }
    return total;
}

void parcel_point_into(parcel *p, uint32_t *words)
{
    int64_t sizes[PART_COUNT];
    void *starts[PART_COUNT];
    measure_parts(p, sizes);
    words += HEADER_WORDS;
    for (part i = 0; i < PART_COUNT; words += sizes[i++]) {
        starts[i] = sizes[i] ? words : NULL;
    }
    p->places = starts[PLACES];
    p->ends = starts[ENDS];
    p->ids = p->table->keyed ? NULL : starts[IDS];
    p->keys = p->table->keyed ? starts[IDS] : NULL;
    p->uses = starts[USES];
    p->weights = starts[WEIGHTS];
}

void parcel_write_header(const parcel *p, uint32_t *words)
{
    parcel_header header = {p->feature_route & FEATURE_ROUTE_MASK,
                            p->is_weighted,
                            p->has_places,
                            p->block,
                            p->bag_count,
                            p->id_count};
    memcpy(words, &header, sizeof header);
}
