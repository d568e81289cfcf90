#!/bin/bash
# --version needs no launcher, and tells what is in use.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

"$BUILD_DIR/shardbag" --version >out
grep -qx "shardbag $VERSION" out || fail "no release"
mpi_release=$(grep -oE -m 1 '[0-9]+\.[0-9]+(\.[0-9]+)?' <<<"$MPIRUN_VERSION")
grep -q "^MPI: .*$mpi_release" out || fail "another MPI than the launcher's"
grep -q '^BLAS: *OpenBLAS [0-9]' out || fail "no BLAS"
onednn_release=no
[ "$HAVE_ONEDNN" = no ] || onednn_release='[23]\.[0-9]+\.[0-9]+'
grep -qxE "oneDNN: +$onednn_release" out || fail "wrong about oneDNN"
grep -qx "kernels: $(kernel_sets | tail -n 1)" out || fail "not the widest kernels"
grep -qx "Parquet: $HAVE_DUCKDB" out || fail "wrong about Parquet"

SHARDBAG_KERNELS=reference "$BUILD_DIR/shardbag" --version | grep -qx "kernels: reference" || fail "not the kernels asked for"
status=0
SHARDBAG_KERNELS=sse "$BUILD_DIR/shardbag" --version >out 2>err || status=$?
if [ $status != 2 ] || ! grep -q '^shardbag: SHARDBAG_KERNELS: ' err; then
    fail "unknown kernels were not refused"
fi
! "$BUILD_DIR/shardbag" --version >/dev/full 2>err || fail "a failed write was not noticed"
