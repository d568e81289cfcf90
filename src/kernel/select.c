/* Chooses a kernel set at run time. */
#include "base/text.h"
#include "kernel/kernels.h"

static const char *const LEVEL_NAMES[] = {
    [KERNELS_REFERENCE] = "reference",
    [KERNELS_AVX2] = "avx2",
    [KERNELS_AVX512] = "avx512",
    "auto",
    NULL,
};

kernel_level kernels_best_level(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
        return has_avx512 ? KERNELS_AVX512 : KERNELS_AVX2;
    }
#endif
    return KERNELS_REFERENCE;
}

sb_status kernels_choose_level(const char *name, kernel_level *level)
{
    int choice = 0;
    SB_TRY(span_to_choice(span_of(name && name[0] ? name : "auto"), LEVEL_NAMES, &choice));
    kernel_level best = kernels_best_level();
    bool is_auto = strcmp(LEVEL_NAMES[choice], "auto") == 0;
    *level = is_auto ? best : (kernel_level)choice;
    if (*level > best) {
        return REFUSE("this processor cannot run %s; its best kernel set is %s",
                      LEVEL_NAMES[choice], LEVEL_NAMES[best]);
    }
    return SB_OK;
}

const kernel_set *kernels_at(kernel_level level)
{
    static const kernel_set *const sets[] = {
        [KERNELS_REFERENCE] = &REFERENCE_KERNELS,
#ifdef __x86_64__
        [KERNELS_AVX2] = &AVX2_KERNELS,
        [KERNELS_AVX512] = &AVX512_KERNELS,
#endif
    };
    return sets[level];
}
