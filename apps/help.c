/* The overview, each command's help, and the version. */
#include "help.h"

void print_overview(const command *const *commands, FILE *to)
{
    fprintf(to,
            "Usage: shardbag COMMAND [OPTIONS]\n\n"
            "Trains recommendation models whose embedding tables are sharded over MPI ranks.\n\n"
            "Commands:\n");
    for (const command *const *c = commands; *c; c++) {
        fprintf(to, "  %-10s %s\n", (*c)->name, (*c)->summary);
    }
    fprintf(to,
            "\n\"shardbag COMMAND --help\" lists a command's options, and \"shardbag --version\"\n"
            "tells the release, MPI, BLAS and kernels in use.\n\n"
            "Example:\n"
            "  shardbag synth --out clicks\n"
            "  mpirun -n 2 shardbag train clicks/job.yaml --out run\n");
}

static void print_flag(flag_id id)
{
    char form[64];
    snprintf(form, sizeof form, "--%s %s", FLAGS[id].name, FLAGS[id].value ? FLAGS[id].value : "");
    printf("  %-23s %s\n", form, FLAGS[id].help);
}

void print_command_help(const command *c)
{
    printf("Usage: shardbag %s %s\n\n%s\n\nOptions:\n", c->name, c->usage, c->details);
    for (int i = 0; c->syntax.flags[i]; i++) {
        print_flag(c->syntax.flags[i]);
    }
    print_flag(FLAG_HELP);
    printf("\nExample:\n  %s\n", c->example);
}

sb_status print_version(void)
{
    sb_platform platform = {.struct_size = sizeof platform};
    sb_status status = sb_platform_describe(&platform);
    if (!status) {
        printf("shardbag %s\nMPI:     %s\nBLAS:    %s\nkernels: %s\nParquet: %s\n", sb_version(),
               platform.mpi, platform.blas, platform.kernels,
               platform.reads_parquet ? "yes" : "no");
    }
    return status;
}
