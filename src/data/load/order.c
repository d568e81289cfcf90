/* Computes the order of samples from random permutations. */
#include "data/load/order.h"

#include "base/random.h"

enum { WINDOW_BYTES = 64 << 20, MIN_WINDOW_BLOCKS = 16 };
enum { DRAW_ROTATION, DRAW_BLOCKS, DRAW_FIRST_WINDOW };

sample_order order_of_epoch(int64_t row_count, int64_t row_bytes, uint64_t seed, int64_t epoch)
{
    int64_t blocks = WINDOW_BYTES / (BLOCK_ROWS * row_bytes);
    return (sample_order){row_count,
                          BLOCK_ROWS * min64(max64(blocks, MIN_WINDOW_BLOCKS), MAX_WINDOW_BLOCKS),
                          random_bits(random_stream(seed, "order"), (uint64_t)epoch)};
}

range order_window(sample_order order, int64_t position)
{
    int64_t begin = position - position % order.window_rows;
    return (range){begin, min64(begin + order.window_rows, order.row_count)};
}

static int compare_ranges(const void *first, const void *second)
{
    int64_t a = ((const range *)first)->begin;
    int64_t b = ((const range *)second)->begin;
    return (a > b) - (a < b);
}

/* The short block always comes last, so the rows are rotated first, or the file's last rows would
 * always train last. One block then wraps around the end, and makes two ranges. */
int64_t order_window_rows(sample_order order, range window, range *ranges)
{
    int64_t rows = order.row_count;
    int64_t rotation = (int64_t)(random_bits(order.stream_id, DRAW_ROTATION) % (uint64_t)rows);
    int64_t count = 0;
    for (int64_t position = window.begin; position < window.end; position += BLOCK_ROWS) {
        int64_t size = min64(BLOCK_ROWS, rows - position);
        int64_t block = position / BLOCK_ROWS;
        if (size == BLOCK_ROWS) {
            block =
                random_permute(random_bits(order.stream_id, DRAW_BLOCKS), block, rows / BLOCK_ROWS);
        }
        int64_t first = (block * BLOCK_ROWS + rotation) % rows;
        ranges[count++] = (range){first, min64(first + size, rows)};
        if (first + size > rows) {
            ranges[count++] = (range){0, first + size - rows};
        }
    }
    qsort(ranges, (size_t)count, sizeof *ranges, compare_ranges);
    return count;
}

void order_shuffle(sample_order order, range window, uint32_t *slots, int64_t count)
{
    uint64_t stream_id = random_bits(order.stream_id, DRAW_FIRST_WINDOW + (uint64_t)window.begin);
    for (int64_t i = count - 1; i > 0; i--) {
        uint64_t other = (random_bits(stream_id, (uint64_t)i) >> 32) * (uint64_t)(i + 1) >> 32;
        uint32_t slot = slots[i];
        slots[i] = slots[other];
        slots[other] = slot;
    }
}
