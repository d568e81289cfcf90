ACLOCAL_AMFLAGS = -I m4

# Unless loops start on cache lines, the speed of short ones depends on where the linker puts them: by
# 15% for deduplication on Zen 3.
AM_CFLAGS = -std=c11 -fvisibility=hidden -fno-math-errno -falign-loops=64 $(OPENMP_CFLAGS) \
	$(WARNINGS) $(WERROR) $(SANITIZERS)
WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion \
	-Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef

# The command sees the public headers alone. The library and the tests also see src.
BASE_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include
PUBLIC_CPPFLAGS = $(BASE_CPPFLAGS) $(MPI_CFLAGS)
AM_CPPFLAGS = $(PUBLIC_CPPFLAGS) $(PRIVATE_CPPFLAGS)
PRIVATE_CPPFLAGS = -I$(srcdir)/src $(HWLOC_CFLAGS) $(OPENBLAS_CFLAGS) \
	$(YAML_CFLAGS) $(JANSSON_CFLAGS) $(XXHASH_CFLAGS) $(ZLIB_CFLAGS) $(ZSTD_CFLAGS) \
	$(CUNIT_CFLAGS)

include_HEADERS = include/shardbag.h
pkginclude_HEADERS =

# Each source is compiled once, as position-independent code, for both kinds of library.
AM_LIBTOOLFLAGS = --tag=disable-static
noinst_LTLIBRARIES = libinternal.la
libinternal_la_SOURCES =
libinternal_la_LIBADD = libvariant.la $(MPI_LIBS) $(PRIVATE_LIBS)
PRIVATE_LIBS = $(HWLOC_LIBS) $(OPENBLAS_LIBS) $(YAML_LIBS) $(JANSSON_LIBS) $(XXHASH_LIBS) \
	$(ZLIB_LIBS) $(ZSTD_LIBS) $(DUCKDB_LIBS) $(ONEDNN_LIBS) -lm

# The only sources whose objects depend on the MPI. python/files.am compiles them for others.
LIBRARY_WITH_MPI = src/comm/transport/mpi_library.c src/comm/transport/mpi_transport.c
LIBRARY_WITHOUT_MPI = src/comm/transport/mpi_absent.c
noinst_LTLIBRARIES += libvariant.la
if HAVE_MPI
libvariant_la_SOURCES = $(LIBRARY_WITH_MPI)
WORLD = apps/world_mpi.c
else
libvariant_la_SOURCES = $(LIBRARY_WITHOUT_MPI)
WORLD = apps/world_alone.c
endif

# The layers, lowest first, each with its sources and public headers. A layer uses only those before
# it; tests/source/layers.sh reads this list.
include src/base/files.am
include src/format/files.am
include src/job/files.am
include src/batch/files.am
include src/kernel/files.am
include src/comm/files.am
include src/cluster/files.am
include src/plan/files.am
include src/embed/files.am
include src/nn/files.am
include src/source/files.am
include src/data/files.am
include src/store/files.am
include src/serve/files.am
include src/eval/files.am
include src/step/files.am
include src/run/files.am
include src/starter/files.am
include src/about/files.am

# CURRENT:REVISION:AGE. A release that adds to the interface raises CURRENT and AGE together, which
# keeps the library's name; one that does not raises REVISION.
INTERFACE_VERSION = 1:0:1
lib_LTLIBRARIES = libshardbag.la
libshardbag_la_SOURCES =
libshardbag_la_LIBADD = libinternal.la
libshardbag_la_LIBTOOLFLAGS =
libshardbag_la_LDFLAGS = -no-undefined -version-info $(INTERFACE_VERSION) \
	-export-symbols-regex '^sb_'

# The commands, which the program, the generator of its manual and the Python package link.
noinst_LTLIBRARIES += apps/libcommands.la
apps_libcommands_la_SOURCES = \
	apps/apply.c apps/arguments.c apps/arguments.h apps/batch.c apps/calibrate.c apps/command.h \
	apps/command_line.c apps/command_line.h apps/eval.c apps/help.c apps/help.h apps/launcher.c \
	apps/launcher.h apps/signals.c apps/signals.h apps/world.h \
	apps/export.c apps/flags.c apps/flags.h apps/init.c apps/memory.c apps/memory.h \
	apps/overview.c apps/overview.h apps/plan.c apps/predict.c apps/prepare.c apps/progress.c \
	apps/progress.h apps/replay.c apps/summary.c apps/summary.h apps/synth.c apps/train.c
apps_libcommands_la_CPPFLAGS = $(PUBLIC_CPPFLAGS) $(JANSSON_CFLAGS)
COMMAND_LIBS = apps/libcommands.la libinternal.la $(JANSSON_LIBS) -lm

# With the library linked in, ./shardbag is a real program that can be copied to other nodes.
bin_PROGRAMS = shardbag
shardbag_SOURCES = apps/environment.c apps/environment.h apps/main.c $(WORLD)
shardbag_CPPFLAGS = $(PUBLIC_CPPFLAGS)
shardbag_LDADD = $(COMMAND_LIBS)

include install.am
include tests/files.am
include python/files.am

# "make manual" rewrites docs/commands.md and docs/shardbag.1 in the source folder, or in MANUAL_DIR.
# Both are committed, so that installing runs no generator. tests/cli/manual.sh fails if they are stale.
check_PROGRAMS += apps/write-reference
apps_write_reference_SOURCES = apps/world_alone.c apps/write_reference.c
apps_write_reference_CPPFLAGS = $(PUBLIC_CPPFLAGS)
apps_write_reference_LDADD = $(COMMAND_LIBS)

MANUAL_DIR = $(srcdir)/docs
MOSTLYCLEANFILES += apps/commands.md apps/shardbag.1
.PHONY: manual
manual: apps/write-reference$(EXEEXT)
	$(AM_V_GEN)apps/write-reference <$(srcdir)/docs/commands.md.in >apps/commands.md
	$(AM_V_at)LC_ALL=C $(AWK) -f $(srcdir)/scripts/markdown-to-man.awk apps/commands.md >apps/shardbag.1
	$(AM_V_at)mv apps/commands.md apps/shardbag.1 '$(MANUAL_DIR)'

# What the scripts in bench run. They are built with the tests, so that they keep compiling.
check_PROGRAMS += bench/dense bench/scorer bench/workload
bench_dense_LDADD = libinternal.la
bench_scorer_LDADD = libinternal.la
bench_workload_LDADD = libinternal.la

BENCHMARKS = bench/attention bench/checkpoint bench/choices bench/cluster bench/common.sh \
	bench/growth bench/keyed bench/memory bench/movielens.py bench/network bench/nodes bench/precision \
	bench/reading bench/scaling bench/serving bench/shrinking bench/simulator bench/speed \
	bench/torchrec_twin.py bench/twin.py
EXTRA_DIST = .clang-format .clang-tidy LICENSE NEWS README.md $(BENCHMARKS) docs scripts shardbag.pc.in \
	$(PYTHON_FILES) $(TEST_FILES)
