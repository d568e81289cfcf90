/* Sample order from keyed permutations. */
#include "data/order.h"

#include <math.h>

#include "core/numbers.h"
#include "core/random.h"

enum { BLOCK_ROWS = 256, WINDOW_ROWS = 1024 * BLOCK_ROWS };
enum { DRAW_ROTATION, DRAW_BLOCKS, DRAW_FIRST_WINDOW };

sample_order order_of_epoch(int64_t row_count, uint64_t seed, int64_t epoch)
{
    return (sample_order){row_count, random_bits(random_key(seed, "order"), (uint64_t)epoch)};
}

int64_t order_row(sample_order order, int64_t position)
{
    int64_t window = position / WINDOW_ROWS;
    int64_t start = window * WINDOW_ROWS;
    int64_t row =
        start + random_permute(random_bits(order.key, DRAW_FIRST_WINDOW + (uint64_t)window),
                               position - start, min64(WINDOW_ROWS, order.row_count - start));
    int64_t whole_blocks = order.row_count / BLOCK_ROWS;
    if (row / BLOCK_ROWS < whole_blocks) {
        int64_t block =
            random_permute(random_bits(order.key, DRAW_BLOCKS), row / BLOCK_ROWS, whole_blocks);
        row = block * BLOCK_ROWS + row % BLOCK_ROWS;
    }
    /* The short block stays last, so rotate, or the file's last rows would always train last. */
    uint64_t rotation = random_bits(order.key, DRAW_ROTATION) % (uint64_t)order.row_count;
    return (row + (int64_t)rotation) % order.row_count;
}

bool order_holds_out(int64_t row, double fraction)
{
    double stretch = floor((double)row * fraction);
    double first = ceil(stretch / fraction);
    double size = ceil((stretch + 1) / fraction) - first;
    return (double)row == first + floor(random_unit(0, (uint64_t)stretch) * size);
}
