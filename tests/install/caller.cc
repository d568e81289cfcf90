// A C++ program on the installed library, with names of its own that the library also has inside.
#include <shardbag.h>

#include <cstdio>

extern "C" int arena_release(int value)
{
    return value + 1;
}

int main(int argc, char **argv)
{
    sb_context *context = nullptr;
    sb_status early = sb_context_create_fortran(0, nullptr, &context);

    MPI_Init(&argc, &argv);
    sb_status status = sb_context_create_fortran(MPI_Comm_c2f(MPI_COMM_WORLD), nullptr, &context);
    if (status != SB_OK) {
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    int rank = sb_context_rank(context);
    int size = sb_context_size(context);
    MPI_Finalize();
    sb_context_destroy(context); // as a destructor in main would

    sb_status late = sb_context_create(MPI_COMM_WORLD, nullptr, &context);
    if (rank == 0) {
        std::printf("%s on %d ranks, %d\n%s\n%s\n", sb_version(), size, arena_release(41),
                    sb_status_message(early), sb_status_message(late));
    }
    sb_status_free(early);
    sb_status_free(late);
}
