ACLOCAL_AMFLAGS = -I m4

AM_CFLAGS = -std=c11 -fvisibility=hidden -fno-math-errno $(OPENMP_CFLAGS) $(WARNINGS) $(WERROR) \
	$(SANITIZERS)
WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion \
	-Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef

# The command sees the public headers alone. The library and the tests also see src.
PUBLIC_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include $(MPI_CFLAGS)
AM_CPPFLAGS = $(PUBLIC_CPPFLAGS) -I$(srcdir)/src $(HWLOC_CFLAGS) $(OPENBLAS_CFLAGS) \
	$(YAML_CFLAGS) $(JANSSON_CFLAGS) $(XXHASH_CFLAGS) $(ZLIB_CFLAGS) $(ZSTD_CFLAGS) \
	$(CUNIT_CFLAGS)

include_HEADERS = include/shardbag.h
pkginclude_HEADERS = \
	include/shardbag/batch.h include/shardbag/breakdown.h include/shardbag/collection.h \
	include/shardbag/context.h include/shardbag/init.h include/shardbag/job.h \
	include/shardbag/model.h include/shardbag/plan.h include/shardbag/prepare.h \
	include/shardbag/replay.h include/shardbag/scorer.h include/shardbag/status.h \
	include/shardbag/synth.h include/shardbag/table.h include/shardbag/train.h \
	include/shardbag/types.h

# The layers, lowest first. Each includes only those before it.
lib_LTLIBRARIES = libshardbag.la
libshardbag_la_SOURCES = \
	src/core/arena.c src/core/arena.h src/core/bf16.h src/core/clock.h src/core/dictionary.c \
	src/core/dictionary.h src/core/difference.c src/core/difference.h src/core/file.c \
	src/core/file.h src/core/folder.c src/core/folder.h src/core/handle.c src/core/handle.h \
	src/core/hash_index.c src/core/hash_index.h src/core/json.c src/core/json.h \
	src/core/key_map.c src/core/key_map.h src/core/meter.c src/core/meter.h src/core/numbers.h \
	src/core/random.c src/core/random.h src/core/safetensors.c src/core/safetensors.h \
	src/core/status.c src/core/status.h src/core/team.c src/core/team.h src/core/tensor.c \
	src/core/tensor.h src/core/text.c src/core/text.h src/core/writer.c src/core/writer.h \
	src/job/change.c src/job/change.h src/job/data_keys.c src/job/data_keys.h \
	src/job/document.c src/job/document.h src/job/emit.c src/job/emit.h src/job/interval.c \
	src/job/interval.h src/job/job.c src/job/job.h src/job/keys.c src/job/keys.h \
	src/job/labels.c src/job/labels.h src/job/optimizer.c src/job/optimizer.h src/job/schema.c \
	src/job/schema.h src/job/section.c src/job/table_keys.c src/job/table_keys.h \
	src/job/tables.c src/job/tables.h \
	src/batch/assemble.c src/batch/assemble.h src/batch/bags.c src/batch/bags.h \
	src/batch/batch.c src/batch/batch.h src/batch/by_keys.c src/batch/by_samples.c \
	src/batch/by_samples.h src/batch/dedup.c src/batch/dedup.h src/batch/distinct.c \
	src/batch/distinct.h src/batch/excerpt.c src/batch/excerpt.h src/batch/file.h \
	src/batch/fit.c src/batch/fit.h src/batch/key.c src/batch/key.h src/batch/probe.c \
	src/batch/probe.h src/batch/read.c src/batch/view.c src/batch/view.h src/batch/write.c \
	src/kernel/activation.h src/kernel/avx2.c src/kernel/avx512.c src/kernel/elementwise.h \
	src/kernel/kernels.h src/kernel/parameters.c src/kernel/parameters.h \
	src/kernel/reference.c src/kernel/select.c src/kernel/vector/interact.h \
	src/kernel/vector/kernels.h src/kernel/vector/pool.h src/kernel/vector/rows.h \
	src/kernel/vector/update.h \
	src/dist/agreement.c src/dist/agreement.h src/dist/collective.c src/dist/collective.h \
	src/dist/context.c src/dist/context.h src/dist/exchange.c src/dist/exchange.h \
	src/dist/gather.c src/dist/gather.h src/dist/transfer.c src/dist/transfer.h \
	src/dist/warner.h \
	src/plan/arrange.c src/plan/arrange.h src/plan/binding.c src/plan/binding.h \
	src/plan/board.c src/plan/board.h src/plan/census.c src/plan/census.h src/plan/cluster.c \
	src/plan/cluster.h src/plan/cost.c src/plan/cost.h src/plan/curve.c src/plan/curve.h \
	src/plan/cuts.c src/plan/cuts.h src/plan/explain.c src/plan/fit.c src/plan/fit.h \
	src/plan/greedy.c src/plan/greedy.h src/plan/grid.h src/plan/limits.c src/plan/limits.h \
	src/plan/menu.c src/plan/menu.h src/plan/pack.c src/plan/pack.h src/plan/plan.c \
	src/plan/plan.h src/plan/profile.c src/plan/profile.h src/plan/read.c src/plan/read.h \
	src/plan/reasons.c src/plan/reasons.h src/plan/report.c src/plan/report.h \
	src/plan/request.c src/plan/request.h src/plan/search.c src/plan/search.h \
	src/plan/shortage.c src/plan/shortage.h src/plan/statistics.c src/plan/statistics.h \
	src/plan/topology.c src/plan/topology.h src/plan/wire.c src/plan/wire.h \
	src/embed/access.c src/embed/bucket.c src/embed/bucket.h src/embed/collection.c \
	src/embed/collection.h src/embed/fill.c src/embed/fill.h src/embed/home.c src/embed/home.h \
	src/embed/input_dist.c src/embed/input_dist.h src/embed/keyed.c src/embed/keyed.h \
	src/embed/owner.c src/embed/owner.h src/embed/replicas.c src/embed/replicas.h \
	src/embed/route.c src/embed/route.h src/embed/row.c src/embed/row.h src/embed/sequence.c \
	src/embed/sequence.h src/embed/step.c src/embed/step.h src/embed/strips.c \
	src/embed/strips.h src/embed/transpose.c src/embed/transpose.h src/embed/update.c \
	src/embed/update.h \
	src/dense/blas.c src/dense/blas.h src/dense/cross.c src/dense/dot.c src/dense/dropout.c \
	src/dense/dropout.h src/dense/interaction.h src/dense/lane.h src/dense/linear.c \
	src/dense/linear.h src/dense/loss.c src/dense/loss.h src/dense/mlp.c src/dense/mlp.h \
	src/dense/model.c src/dense/model.h src/dense/tensors.c src/dense/tensors.h \
	src/source/columns.c src/source/columns.h src/source/csv.c src/source/csv.h \
	src/source/header.c src/source/header.h src/source/parquet.c src/source/parquet.h \
	src/source/paths.c src/source/paths.h src/source/rows.c src/source/rows.h \
	src/source/source.c src/source/source.h src/source/stream.c src/source/stream.h \
	src/source/values.c src/source/values.h \
	src/data/cache.c src/data/cache.h src/data/codebook.c src/data/codebook.h \
	src/data/corpus.c src/data/corpus.h src/data/dataset.c src/data/dataset.h \
	src/data/dealer.c src/data/dealer.h src/data/decoder.c src/data/decoder.h \
	src/data/encoder.c src/data/encoder.h src/data/entry.c src/data/entry.h \
	src/data/findings.c src/data/findings.h src/data/ids.c src/data/ids.h src/data/order.c \
	src/data/order.h src/data/part.c src/data/part.h src/data/piece.c src/data/piece.h \
	src/data/recipe.c src/data/recipe.h src/data/record.h src/data/side_table.c \
	src/data/side_table.h src/data/spelling_out.c src/data/spelling_out.h src/data/spellings.c \
	src/data/spellings.h src/data/survey.c src/data/survey.h src/data/tally.c src/data/tally.h \
	src/data/vector_file.c src/data/vector_file.h src/data/wave.c src/data/wave.h \
	src/store/changes.c src/store/changes.h src/store/checkpoint.c src/store/checkpoint.h \
	src/store/contract.c src/store/contract.h src/store/export.c src/store/joint_file.c \
	src/store/joint_file.h src/store/manifest.c src/store/manifest.h src/store/parts.c \
	src/store/parts.h src/store/pieces.c src/store/pieces.h src/store/recording.c \
	src/store/recording.h src/store/saved.c src/store/shard_file.c src/store/shard_file.h \
	src/store/shelf.c src/store/shelf.h src/store/shipment.c src/store/shipment.h \
	src/store/standing.c src/store/standing.h src/store/table_arrays.c \
	src/store/table_arrays.h src/store/vocabularies.c src/store/vocabularies.h \
	src/store/weights.c src/store/weights.h \
	src/serve/delta.c src/serve/delta.h src/serve/desk.c src/serve/desk.h src/serve/image.c \
	src/serve/image.h src/serve/scorer.c src/serve/served.c src/serve/served.h \
	src/train/auc.c src/train/auc.h src/train/breakdown.c src/train/breakdown.h \
	src/train/calibrate.c src/train/evaluation.c src/train/evaluation.h src/train/feed.c \
	src/train/feed.h src/train/heritage.c src/train/heritage.h src/train/inherit.c \
	src/train/inherit.h src/train/loop.c src/train/loop.h src/train/metrics.c \
	src/train/metrics.h src/train/network.c src/train/network.h src/train/occupancy.c \
	src/train/occupancy.h src/train/outline.c src/train/outline.h src/train/player.c \
	src/train/player.h src/train/predict.c src/train/prepare.c src/train/preview.c \
	src/train/recorder.c src/train/recorder.h src/train/replay.c src/train/report.c \
	src/train/report.h src/train/savings.c src/train/savings.h src/train/score_file.c \
	src/train/score_file.h src/train/scores.c src/train/scores.h src/train/start.c \
	src/train/step_trials.c src/train/timing.c src/train/trace.c src/train/trace.h \
	src/train/train.c src/train/trainer.h src/train/trials.h src/train/vectors.c \
	src/train/vectors.h src/train/wire_trials.c \
	src/starter/advice.c src/starter/advice.h src/starter/clicks.c src/starter/generator.h \
	src/starter/likeness.c src/starter/roles.c src/starter/roles.h src/starter/sample.c \
	src/starter/sample.h src/starter/suggestion.c src/starter/synth.c
libshardbag_la_LIBADD = $(MPI_LIBS) $(HWLOC_LIBS) $(OPENBLAS_LIBS) $(YAML_LIBS) \
	$(JANSSON_LIBS) $(XXHASH_LIBS) $(ZLIB_LIBS) $(ZSTD_LIBS) $(DUCKDB_LIBS) -lm
libshardbag_la_LDFLAGS = -no-undefined

# With libshardbag linked in, ./shardbag is a real program that can be copied to other nodes.
bin_PROGRAMS = shardbag
shardbag_SOURCES = \
	apps/apply.c apps/arguments.c apps/batch.c apps/calibrate.c apps/command.h apps/curve.c \
	apps/export.c apps/init.c apps/main.c apps/plan.c apps/predict.c apps/prepare.c \
	apps/replay.c apps/synth.c apps/train.c
shardbag_CPPFLAGS = $(PUBLIC_CPPFLAGS) $(JANSSON_CFLAGS)
shardbag_LDADD = libshardbag.la $(JANSSON_LIBS) -lm
shardbag_LDFLAGS = -static

# The tests call internal functions, which only the static library shows.
check_LIBRARIES = tests/libsupport.a
check_PROGRAMS = tests/unit-tests tests/rank-tests tests/make-recording tests/saved-tables \
	tests/score-rows
TEST_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/tests
TEST_LDADD = tests/libsupport.a libshardbag.la $(CUNIT_LIBS)

tests_libsupport_a_SOURCES = \
	tests/support/batches.c tests/support/batches.h tests/support/harness.c \
	tests/support/harness.h tests/support/planning.c tests/support/planning.h \
	tests/support/random_batch.c tests/support/random_batch.h tests/support/reference.c \
	tests/support/reference.h tests/support/reference_model.c tests/support/reference_model.h
tests_libsupport_a_CPPFLAGS = $(TEST_CPPFLAGS)

tests_unit_tests_SOURCES = \
	tests/unit/batch.c tests/unit/batch_files.c tests/unit/batch_operations.c \
	tests/unit/cluster.c tests/unit/core.c tests/unit/dedup.c tests/unit/job.c \
	tests/unit/kernels.c tests/unit/keys.c tests/unit/main.c tests/unit/model.c \
	tests/unit/order.c tests/unit/plan.c tests/unit/plan_files.c tests/unit/safetensors.c \
	tests/unit/search.c tests/unit/statistics.c
tests_unit_tests_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_tests_LDADD = $(TEST_LDADD)
tests_unit_tests_LDFLAGS = -static

tests_rank_tests_SOURCES = \
	tests/ranks/agreement.c tests/ranks/auc.c tests/ranks/bf16.c tests/ranks/cache.c \
	tests/ranks/collection.c tests/ranks/corpus.c tests/ranks/course.c tests/ranks/course.h \
	tests/ranks/data.c tests/ranks/data.h tests/ranks/dealer.c tests/ranks/faults.c \
	tests/ranks/input_dist.c tests/ranks/joins.c tests/ranks/keyed.c tests/ranks/main.c \
	tests/ranks/network.c tests/ranks/prefetch.c tests/ranks/saved.c tests/ranks/text_files.c \
	tests/ranks/threads.c tests/ranks/traffic.c tests/ranks/world.h
tests_rank_tests_CPPFLAGS = $(TEST_CPPFLAGS)
tests_rank_tests_LDADD = $(TEST_LDADD)
tests_rank_tests_LDFLAGS = -static -Wl,--wrap=posix_memalign,--wrap=mmap

tests_make_recording_SOURCES = tests/cli/make_recording.c
tests_make_recording_CPPFLAGS = $(TEST_CPPFLAGS)
tests_make_recording_LDADD = $(TEST_LDADD)
tests_make_recording_LDFLAGS = -static

tests_saved_tables_SOURCES = tests/cli/saved_tables.c
tests_saved_tables_CPPFLAGS = $(TEST_CPPFLAGS)
tests_saved_tables_LDADD = $(TEST_LDADD)
tests_saved_tables_LDFLAGS = -static

tests_score_rows_SOURCES = tests/cli/score_rows.c
tests_score_rows_CPPFLAGS = $(TEST_CPPFLAGS)
tests_score_rows_LDADD = $(TEST_LDADD)
tests_score_rows_LDFLAGS = -static

# What the scripts in bench run. They are built with the tests, so that they keep compiling.
check_PROGRAMS += bench/dense bench/workload
bench_dense_LDADD = libshardbag.la
bench_dense_LDFLAGS = -static
bench_workload_LDADD = libshardbag.la
bench_workload_LDFLAGS = -static

# The longest come first.
SHELL_TESTS = tests/cli/peer.sh tests/ranks/run.sh tests/cli/resume.sh tests/cli/survive.sh \
	tests/cli/retrain.sh tests/cli/serve.sh tests/cli/labels.sh tests/cli/vectors.sh \
	tests/cli/slurm.sh tests/cli/replay.sh tests/cli/batch.sh tests/cli/cache.sh tests/cli/errors.sh \
	tests/cli/examples.sh tests/cli/init.sh tests/cli/parquet.sh tests/cli/stopping.sh \
	tests/cli/formats.sh tests/cli/kill.sh tests/cli/model.sh tests/cli/plan.sh \
	tests/cli/record.sh tests/cli/saved.sh tests/cli/speed.sh tests/cli/train.sh
TESTS = tests/unit-tests $(SHELL_TESTS)
TEST_EXTENSIONS = .sh
AM_TESTS_ENVIRONMENT = export SOURCE_DIR='$(abs_srcdir)' BUILD_DIR='$(abs_builddir)' \
	MPIRUN='$(MPIRUN)' HAVE_DUCKDB='$(HAVE_DUCKDB)' ASAN_OPTIONS=allocator_may_return_null=1 \
	LSAN_OPTIONS=print_suppressions=0:suppressions='$(abs_srcdir)/tests/support/leaks.supp';

BENCHMARKS = bench/checkpoint bench/choices bench/common.sh bench/growth bench/keyed \
	bench/memory bench/network bench/precision bench/reading bench/scaling bench/shrinking \
	bench/speed
EXTRA_DIST = README.md $(BENCHMARKS) docs examples scripts $(SHELL_TESTS) tests/fixtures \
	tests/fuzz tests/support/days.awk tests/support/leaks.supp tests/support/shell.sh
