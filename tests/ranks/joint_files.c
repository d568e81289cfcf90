/* Files that all ranks write into. tests/cli/cluster_files.sh runs these as clients of NFS too. */
#include "ranks/world.h"
#include "store/joint_file.h"

/* A tensor, and how it is cut. Its slices go to the ranks in turn. */
typedef struct cut_tensor {
    const char *name;
    int64_t rows;
    int64_t columns;
    int64_t blocks;
    int64_t strips;
    tensor_type held_as;
} cut_tensor;

/* The large ones take several chunks, and the small ones share a page. */
static const cut_tensor TENSORS[] = {
    {"strips", 200003, 11, 1, 3, TENSOR_F32}, {"tiny", 3, 1, 2, 1, TENSOR_F32},
    {"tiny strips", 5, 7, 1, 7, TENSOR_F32},  {"blocks", 70001, 5, 7, 1, TENSOR_F32},
    {"grid", 100003, 13, 3, 2, TENSOR_BF16},  {"whole", 230003, 5, 1, 1, TENSOR_BF16},
};

/* Never zero, and exact as a bf16. */
static float value_at(int64_t row, int64_t column)
{
    return (float)(1 + (row * 31 + column * 7) % 251);
}

static tensor_slice new_slice(const cut_tensor *t, int64_t number)
{
    tensor_slice p = {.type = t->held_as,
                      .rows = range_share(t->rows, number / t->strips, t->blocks),
                      .columns = range_share(t->columns, number % t->strips, t->strips)};
    p.data = NEW(char, (range_size(p.rows) * slice_row_bytes(&p)));
    for (int64_t row = p.rows.begin; row < p.rows.end; row++) {
        for (int64_t column = p.columns.begin; column < p.columns.end; column++) {
            float value = value_at(row, column);
            tensor_convert(slice_at(&p, row, column), p.type, &value, TENSOR_F32, 1);
        }
    }
    return p;
}

static slice_list list_own_slices(void)
{
    slice_list list = {0};
    int64_t turn = 0;
    for (const cut_tensor *t = TENSORS; t < TENSORS + COUNT_OF(TENSORS); t++) {
        MUST(slices_add_tensor(&test_memory, &list, float_matrix(t->name, t->rows, t->columns)));
        for (int64_t i = 0; i < t->blocks * t->strips; i++) {
            if (turn++ % world->size == world->rank) {
                MUST(slices_add(&test_memory, &list, new_slice(t, i)));
            }
        }
    }
    return list;
}

static int64_t count_wrong_values(const tensor_file *from, const cut_tensor *t)
{
    tensor stored = float_matrix(t->name, t->rows, t->columns);
    float *values = NEW(float, (t->rows * t->columns));
    int64_t wrong = 0;
    MUST(tensor_find_shaped(from, &stored));
    MUST(tensor_read_rows(from->file, &stored, 0, t->rows, values));
    for (int64_t i = 0; i < t->rows * t->columns; i++) {
        wrong += values[i] != value_at(i / t->columns, i % t->columns);
    }
    return wrong;
}

static void every_value_is_in_its_place_however_the_tensors_are_cut(void)
{
    const char *path = common_path("joint.safetensors");
    slice_list list = list_own_slices();
    tensor_file written;
    MUST(joint_file_write(world, &list, path));
    MUST(tensor_file_open(&test_memory, path, &written));
    for (int i = world->rank; i < COUNT_OF(TENSORS); i += world->size) {
        CU_ASSERT_EQUAL(count_wrong_values(&written, &TENSORS[i]), 0);
    }
}

const CU_TestInfo JOINT_FILE_TESTS[] = {
    TEST(every_value_is_in_its_place_however_the_tensors_are_cut),
    CU_TEST_INFO_NULL,
};
