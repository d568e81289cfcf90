/* A stable radix sort of a shard's touches, on only as many bits as the shard's rows need. Each
 * thread takes a chunk of them in every pass. */
#include "embed/update/transpose.h"

/* More buckets than this would not keep their cursors and open lines in the near caches. */
enum { MAX_DIGIT_BITS = 12, MIN_DIGIT_BITS = 4, MAX_DIGITS = 1 << MAX_DIGIT_BITS };

/* What a pass over one touch costs, in floats moved. */
enum { TOUCH_WORK = 8, LINE_TOUCHES = LINE_FLOATS / 2 };

/* Each pass reads a group of touches before it stores anything for them, so that no load within a
 * group waits for the address of a store. */
enum { GROUP_TOUCHES = 4 };

#define UNROLL_GROUP _Pragma("GCC unroll 4")

/* Calls function(first, size, ...) on each whole group of a chunk, then on each touch left. */
#define IN_GROUPS(chunk, function, ...) \
    do { \
        int64_t first = (chunk).begin; \
        for (; first + GROUP_TOUCHES <= (chunk).end; first += GROUP_TOUCHES) { \
            function(first, GROUP_TOUCHES, __VA_ARGS__); \
        } \
        for (; first < (chunk).end; first++) { \
            function(first, 1, __VA_ARGS__); \
        } \
    } while (0)

typedef struct sorter {
    team team;
    const gradient_parcel *parcels;
    bool is_weighted;
    transpose_scratch scratch; /* each pass sorts from touches[0], and swaps the two */
    row_lists out;
    int64_t count;
    range digit; /* the bits of this pass */
    int chunk_count;
    int64_t *bounds;     /* of the chunks, among the touches */
    int64_t *row_bounds; /* the same among the distinct rows */
} sorter;

int64_t transpose_most_unshared(team threads)
{
    return threads.grain / TOUCH_WORK;
}

sb_status transpose_reserve(arena *memory, int64_t id_count, bool has_weights, int threads,
                            transpose_scratch *scratch)
{
    SB_TRY(RESERVE_AMPLY(memory, scratch->touches[0], id_count));
    SB_TRY(RESERVE_AMPLY(memory, scratch->touches[1], id_count));
    SB_TRY(RESERVE(memory, scratch->cursors, (int64_t)threads * MAX_DIGITS));
    return has_weights ? RESERVE_AMPLY(memory, scratch->by_position, id_count) : SB_OK;
}

sb_status row_lists_reserve(arena *memory, const gradient_parcels *parcels, row_lists *lists)
{
    int64_t id_count = parcels->id_count;
    SB_TRY(RESERVE_AMPLY(memory, lists->rows, id_count));
    SB_TRY(RESERVE_AMPLY(memory, lists->ends, id_count));
    SB_TRY(RESERVE_AMPLY(memory, lists->terms, id_count));
    return parcels->has_weights ? RESERVE_AMPLY(memory, lists->weights, id_count) : SB_OK;
}

static int64_t work_of_parcel(const void *subject, int64_t item)
{
    return (int64_t)((const sorter *)subject)->parcels[item].parcel->id_count * TOUCH_WORK;
}

static void list_one_id_bags(parcel p, range bags, touch *touches)
{
    for (int64_t bag = bags.begin; bag < bags.end; bag++) {
        touches[bag] = (touch)p.ids[bag] << 32 | (p.vector_offset + (uint32_t)bag * p.dim);
    }
}

/* A parcel has no empty bag, so its counts tell whether each has one id. */
static void list_touches(const void *subject, task t)
{
    const sorter *s = subject;
    const parcel p = *s->parcels[t.item].parcel;
    const uint32_t first_id = s->parcels[t.item].first_id;
    touch *touches = s->scratch.touches[0] + first_id;
    weighted_term *terms = s->is_weighted ? s->scratch.by_position + first_id : NULL;
    if (!terms && p.bag_count == p.id_count) {
        list_one_id_bags(p, task_range(t, p.bag_count), touches);
        return;
    }
    range bags = task_bags(t, parcel_bags(&p));
    int64_t i = bag_list_slice(parcel_bags(&p), bags).begin;
    for (int64_t bag = bags.begin; bag < bags.end; bag++) {
        uint32_t gradient = (uint32_t)(p.vector_offset + bag * p.dim);
        for (int64_t end = p.ends[bag]; i < end; i++) {
            touches[i] = (touch)p.ids[i] << 32 | (terms ? first_id + (uint32_t)i : gradient);
            if (terms) {
                terms[i] = (weighted_term){gradient, p.weights ? p.weights[i] : 1};
            }
        }
    }
}

static range chunk_of(const sorter *s, int64_t chunk)
{
    return (range){s->bounds[chunk], s->bounds[chunk + 1]};
}

/* An empty chunk still has its counts cleared. */
static int64_t work_of_chunk(const void *subject, int64_t item)
{
    return 1 + range_size(chunk_of(subject, item)) * TOUCH_WORK;
}

static void on_chunks(const sorter *s, void (*run)(const void *, task))
{
    team_run(s->team, (task_list){run, work_of_chunk, s, .item_count = s->chunk_count});
}

static inline uint32_t digit_of(touch t, range digit)
{
    return (uint32_t)(t >> digit.begin) & ((1U << range_size(digit)) - 1);
}

static inline void read_group(touch *group, const touch *from, int size)
{
    UNROLL_GROUP
    for (int k = 0; k < size; k++) {
        group[k] = from[k];
    }
}

static inline void count_group(int64_t first, int size, const touch *from, uint32_t *counts,
                               range digit)
{
    touch group[GROUP_TOUCHES];
    read_group(group, from + first, size);
    UNROLL_GROUP
    for (int k = 0; k < size; k++) {
        counts[digit_of(group[k], digit)]++;
    }
}

static void count_digits(const void *subject, task t)
{
    const sorter *s = subject;
    const touch *from = s->scratch.touches[0];
    uint32_t *counts = s->scratch.cursors + t.item * MAX_DIGITS;
    const range digit = s->digit;
    const range chunk = chunk_of(s, t.item);
    memset(counts, 0, sizeof *counts << range_size(digit));
    IN_GROUPS(chunk, count_group, from, counts, digit);
}

static void place_buckets(const sorter *s)
{
    uint32_t start = 0;
    for (int64_t digit = 0; digit < 1 << range_size(s->digit); digit++) {
        for (int64_t chunk = 0; chunk < s->chunk_count; chunk++) {
            uint32_t *cursor = &s->scratch.cursors[chunk * MAX_DIGITS + digit];
            uint32_t size = *cursor;
            *cursor = start;
            start += size;
        }
    }
}

/* The processor cannot follow this many buckets, so each one's next line is prefetched here. */
static inline void move_group(int64_t first, int size, const touch *from, touch *to,
                              uint32_t *cursors, range digit)
{
    touch group[GROUP_TOUCHES];
    uint32_t places[GROUP_TOUCHES];
    read_group(group, from + first, size);
    UNROLL_GROUP
    for (int k = 0; k < size; k++) {
        places[k] = cursors[digit_of(group[k], digit)]++;
    }
    UNROLL_GROUP
    for (int k = 0; k < size; k++) {
        to[places[k]] = group[k];
        __builtin_prefetch(to + places[k] + LINE_TOUCHES);
    }
}

static void move_touches(const void *subject, task t)
{
    const sorter *s = subject;
    const touch *from = s->scratch.touches[0];
    touch *to = s->scratch.touches[1];
    uint32_t *cursors = s->scratch.cursors + t.item * MAX_DIGITS;
    const range digit = s->digit;
    const range chunk = chunk_of(s, t.item);
    IN_GROUPS(chunk, move_group, from, to, cursors, digit);
}

/* Few touches get narrow digits, so that the buckets never cost more than the touches do. */
static void sort_touches(sorter *s, int64_t shard_rows)
{
    int row_bits = bits_for(shard_rows);
    int64_t widest = min64(MAX_DIGIT_BITS, max64(MIN_DIGIT_BITS, bits_for(s->count)));
    int64_t passes = divide_up(row_bits, widest);
    for (int64_t pass = 0; pass < passes; pass++) {
        range bits = range_share(row_bits, pass, passes);
        s->digit = (range){32 + bits.begin, 32 + bits.end};
        on_chunks(s, count_digits);
        place_buckets(s);
        on_chunks(s, move_touches);
        touch *moved = s->scratch.touches[1];
        s->scratch.touches[1] = s->scratch.touches[0];
        s->scratch.touches[0] = moved;
    }
}

static bool starts_row(const touch *sorted, int64_t i)
{
    return sorted[i] >> 32 != sorted[i - 1] >> 32;
}

/* Leaves the count in the next chunk's place among the row bounds. */
static void count_rows(const void *subject, task t)
{
    const sorter *s = subject;
    const range chunk = chunk_of(s, t.item);
    int64_t count = range_size(chunk) > 0;
    for (int64_t i = chunk.begin + 1; i < chunk.end; i++) {
        count += starts_row(s->scratch.touches[0], i);
    }
    s->row_bounds[t.item + 1] = count;
}

/* The row of the latest touch, and its place in the lists. */
typedef struct listed_row {
    uint64_t row;
    int64_t place;
} listed_row;

static inline void list_group(int64_t first, int size, const touch *sorted, row_lists out,
                              listed_row *latest)
{
    touch group[GROUP_TOUCHES];
    read_group(group, sorted + first, size);
    UNROLL_GROUP
    for (int k = 0; k < size; k++) {
        uint64_t row = group[k] >> 32;
        *latest = (listed_row){row, latest->place + (row != latest->row)};
        out.terms[first + k] = (uint32_t)group[k];
        out.rows[latest->place] = (uint32_t)row;
        out.ends[latest->place] = (uint32_t)(first + k + 1);
    }
}

/* A lone chunk starts at the first row, so its rows are not counted beforehand, but here. */
static void list_rows(const void *subject, task t)
{
    const sorter *s = subject;
    const touch *sorted = s->scratch.touches[0];
    const row_lists out = s->out;
    const range chunk = chunk_of(s, t.item);
    listed_row latest = {UINT64_MAX, s->row_bounds[t.item] - 1};
    IN_GROUPS(chunk, list_group, sorted, out, &latest);
    if (s->chunk_count == 1) {
        s->row_bounds[1] = latest.place + 1;
    }
    for (int64_t i = chunk.begin; s->is_weighted && i < chunk.end; i++) {
        weighted_term term = s->scratch.by_position[out.terms[i]];
        out.terms[i] = term.gradient;
        out.weights[i] = term.weight;
    }
}

/* Moves each bound between chunks to the start of a row, so that no row has two threads, and counts
 * the rows before it. */
static void divide_rows(sorter *s)
{
    for (int chunk = 1; chunk < s->chunk_count; chunk++) {
        int64_t bound = max64(s->bounds[chunk], s->bounds[chunk - 1]);
        while (bound > 0 && bound < s->count && !starts_row(s->scratch.touches[0], bound)) {
            bound++;
        }
        s->bounds[chunk] = bound;
    }
    on_chunks(s, count_rows);
    for (int chunk = 0; chunk < s->chunk_count; chunk++) {
        s->row_bounds[chunk + 1] += s->row_bounds[chunk];
    }
}

row_gradients transpose(team threads, const gradient_parcels *parcels, int64_t shard_rows,
                        const transpose_scratch *scratch, row_lists out)
{
    int64_t bounds[MAX_THREADS + 1];
    int64_t row_bounds[MAX_THREADS + 1];
    bounds[0] = row_bounds[0] = 0;
    sorter s = {.team = threads,
                .parcels = parcels->items,
                .is_weighted = parcels->has_weights,
                .scratch = *scratch,
                .out = out,
                .count = parcels->id_count,
                .bounds = bounds,
                .row_bounds = row_bounds};
    s.chunk_count = s.count > transpose_most_unshared(threads) ? threads.size : 1;
    for (int chunk = 0; chunk < s.chunk_count; chunk++) {
        s.bounds[chunk + 1] = range_share(s.count, chunk, s.chunk_count).end;
    }
    team_run(threads, (task_list){list_touches, work_of_parcel, &s, parcels->count, true});
    sort_touches(&s, shard_rows);
    if (s.chunk_count > 1) {
        divide_rows(&s);
    }
    on_chunks(&s, list_rows);
    bag_list by_row = {row_bounds[s.chunk_count], out.ends, out.terms,
                       .weights = s.is_weighted ? out.weights : NULL};
    return (row_gradients){out.rows, .bags = by_row};
}
