ACLOCAL_AMFLAGS = -I m4

AM_CFLAGS = -std=c11 -fvisibility=hidden -fno-math-errno $(WARNINGS) $(WERROR) $(SANITIZERS)
WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion \
	-Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef

# The command sees the public headers alone. The library and the tests also see src.
PUBLIC_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include $(MPI_CFLAGS)
AM_CPPFLAGS = $(PUBLIC_CPPFLAGS) -I$(srcdir)/src $(HWLOC_CFLAGS) $(OPENBLAS_CFLAGS) \
	$(YAML_CFLAGS) $(JANSSON_CFLAGS) $(XXHASH_CFLAGS) $(ZLIB_CFLAGS) $(CUNIT_CFLAGS)

include_HEADERS = include/shardbag.h
pkginclude_HEADERS = \
	include/shardbag/batch.h include/shardbag/collection.h include/shardbag/context.h \
	include/shardbag/job.h include/shardbag/replay.h include/shardbag/status.h \
	include/shardbag/synth.h include/shardbag/table.h include/shardbag/train.h \
	include/shardbag/types.h

# The layers, lowest first. Each includes only those before it.
lib_LTLIBRARIES = libshardbag.la
libshardbag_la_SOURCES = \
	src/core/arena.c src/core/arena.h src/core/clock.h src/core/dictionary.c \
	src/core/dictionary.h src/core/file.c src/core/file.h src/core/handle.c src/core/handle.h \
	src/core/json.c src/core/json.h src/core/numbers.h src/core/random.c src/core/random.h \
	src/core/safetensors.c src/core/safetensors.h src/core/status.c src/core/status.h \
	src/core/text.c src/core/text.h \
	src/job/document.c src/job/document.h src/job/job.c src/job/job.h src/job/optimizer.c \
	src/job/optimizer.h src/job/schema.c src/job/schema.h src/job/tables.c src/job/tables.h \
	src/batch/batch.c src/batch/batch.h src/batch/join.c src/batch/join.h src/batch/read.c \
	src/batch/read.h src/batch/view.c src/batch/view.h \
	src/kernel/avx2.c src/kernel/avx512.c src/kernel/kernels.h src/kernel/parameters.c \
	src/kernel/parameters.h src/kernel/reference.c src/kernel/select.c \
	src/kernel/vector/interact.h src/kernel/vector/kernels.h src/kernel/vector/pool.h \
	src/kernel/vector/rows.h src/kernel/vector/update.h \
	src/dist/collective.c src/dist/collective.h src/dist/context.c src/dist/context.h \
	src/dist/exchange.c src/dist/exchange.h \
	src/plan/cost.c src/plan/cost.h src/plan/place.c src/plan/plan.h src/plan/report.c \
	src/plan/topology.c src/plan/topology.h \
	src/embed/bucket.c src/embed/bucket.h src/embed/collection.c src/embed/collection.h \
	src/embed/home.c src/embed/home.h src/embed/owner.c src/embed/owner.h src/embed/route.c \
	src/embed/route.h src/embed/step.c src/embed/transpose.c src/embed/transpose.h \
	src/dense/activation.h src/dense/cross.c src/dense/dot.c src/dense/interaction.h \
	src/dense/linear.c src/dense/linear.h src/dense/loss.c src/dense/loss.h src/dense/mlp.c \
	src/dense/mlp.h src/dense/model.c src/dense/model.h src/dense/tensors.c \
	src/dense/tensors.h \
	src/data/corpus.c src/data/corpus.h src/data/dataset.c src/data/dataset.h \
	src/data/encoder.c src/data/encoder.h src/data/header.c src/data/header.h \
	src/data/order.c src/data/order.h src/data/paths.c src/data/paths.h src/data/record.h \
	src/data/rows.c src/data/rows.h src/data/synth.c src/data/values.c src/data/values.h \
	src/store/pieces.c src/store/pieces.h src/store/recording.c src/store/recording.h \
	src/store/weights.c src/store/weights.h \
	src/train/auc.c src/train/auc.h src/train/network.c src/train/network.h \
	src/train/player.c src/train/player.h src/train/replay.c src/train/report.c \
	src/train/report.h src/train/timing.c src/train/train.c
libshardbag_la_LIBADD = $(MPI_LIBS) $(HWLOC_LIBS) $(OPENBLAS_LIBS) $(YAML_LIBS) \
	$(JANSSON_LIBS) $(XXHASH_LIBS) $(ZLIB_LIBS) -lm
libshardbag_la_LDFLAGS = -no-undefined

# With libshardbag linked in, ./shardbag is a real program that can be copied to other nodes.
bin_PROGRAMS = shardbag
shardbag_SOURCES = \
	apps/arguments.c apps/command.h apps/main.c apps/replay.c apps/synth.c apps/train.c
shardbag_CPPFLAGS = $(PUBLIC_CPPFLAGS)
shardbag_LDADD = libshardbag.la
shardbag_LDFLAGS = -static
