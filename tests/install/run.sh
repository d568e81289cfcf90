#!/bin/bash
# What "make install" gives is enough for an outside user, in C and C++, with either library.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

prefix=$PWD/prefix
in_prefix() {
    MAKEFLAGS='' make -s -C "$BUILD_DIR" "$1" prefix="$prefix" exec_prefix="$prefix" libdir="$prefix/lib" >out 2>err ||
        fail "make $1"
}
in_prefix install
for file in bin/shardbag share/man/man1/shardbag.1 share/shardbag/slurm/{train,regression}.sbatch; do
    [ -s "$prefix/$file" ] || fail "$file was not installed"
done
"$prefix/bin/shardbag" --version | grep -qx "shardbag $VERSION" || fail "the command does not run"
diff -r "$SOURCE_DIR/include" "$prefix/include" || fail "other headers were installed"
diff -r "$SOURCE_DIR/examples" "$prefix/share/shardbag/examples" || fail "other examples were installed"

export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
read -ra cc <<<"$CC $EXTRA_CFLAGS -Wall -Wextra -Werror $(pkg-config --cflags shardbag)"
read -ra cxx <<<"$CXX $EXTRA_CFLAGS -Wall -Werror $(pkg-config --cflags shardbag)"
for header in "$prefix"/include/{,shardbag/}*.h; do
    "${cc[@]}" -std=c99 -pedantic -fsyntax-only -x c "$header" || fail "$header does not compile alone"
    "${cxx[@]}" -std=c++11 -pedantic -fsyntax-only -x c++ "$header" || fail "$header does not compile as C++"
done
"${cc[@]}" -M -x c "$prefix/include/shardbag.h" >included
for header in "$prefix"/include/shardbag/*.h; do
    grep -qF "$header" included || fail "shardbag.h does not include $header"
done

cat "$prefix"/include/shardbag/*.h | grep -oP '^SB_API .*?\Ksb_\w+(?=\()' | sort >declared
# check_symbols LIBRARY NM_OPTION
check_symbols() {
    nm "$2" --defined-only "$1" | awk 'NF == 3 { print $3 }' | sort | diff declared - ||
        fail "$1 exports other symbols than the headers declare"
}

# build NAME LINK_FLAG...
build() {
    "${cc[@]}" "$prefix/share/shardbag/examples/lookup.c" "${@:2}" -o "lookup-$1"
    "${cc[@]}" "$prefix/share/shardbag/examples/two_tower.c" "${@:2}" -o "two_tower-$1"
    "${cxx[@]}" -c "$SOURCE_DIR/tests/install/caller.cc" -o caller.o
    "${cc[@]}" caller.o "${@:2}" -o "caller-$1"
}

# The first three samples share a bag of three ids, which every rank has. A step of SGD at 0.01 on half
# the squares takes 0.01 * 3 ids * 3 samples of its sum away, for each rank.
check_lookup() {
    launch "$2" "./lookup-$1" >out
    awk -v ranks="$2" '{ bad += $5 != $6 || $6 != $7 || $7 == $8 || $5 == 0; sum[$4] = $5 }
        END { exit bad || NR != 2 * ranks || (sum["1:"] / sum["0:"] - (1 - 0.09 * ranks)) ^ 2 > 1e-9 }' out ||
        fail "lookup-$1 on $2 ranks"
}

# One random item in 20 is of the user's own genre, so the best accuracy is 0.975 on average.
check_two_tower() {
    launch "$2" "./two_tower-$1" towers.safetensors >out
    awk -v ranks="$2" '{ on[$1] = $3; share[$1] = $NF }
        END { exit !(share["untrained"] < 0.7 && share["trained"] > 0.9 && share["reloaded"] == share["trained"] &&
                     on["reloaded"] == ranks && on["trained"] == ranks - (ranks > 1)) }' out ||
        fail "two_tower-$1 on $2 ranks"
}

# check NAME RANKS...
check() {
    for ranks in "${@:2}"; do
        check_lookup "$1" "$ranks"
        check_two_tower "$1" "$ranks"
    done
    launch 2 "./caller-$1" >out
    grep -qx "$VERSION on 2 ranks, 42" out || fail "caller-$1"
    [ "$(grep -c 'needs MPI_Init first' out)" = 2 ] || fail "a context was made without MPI"
}

# A build may have left out either library. The first one runs on every number of ranks.
counts=("${RANK_COUNTS[@]}")
if [ -e "$prefix/lib/libshardbag.so" ]; then
    check_symbols "$prefix/lib/libshardbag.so.0" --dynamic
    read -ra flags < <(pkg-config --libs shardbag)
    build shared "${flags[@]}"
    check shared "${counts[@]}"
    counts=(3)
fi
if [ -e "$prefix/lib/libshardbag.a" ]; then
    check_symbols "$prefix/lib/libshardbag.a" --extern-only
    read -ra flags < <(pkg-config --static --libs shardbag)
    build static "${flags[@]/#-lshardbag/-l:libshardbag.a}"
    check static "${counts[@]}"
fi
[ -e towers.safetensors ] || fail "no library was installed"

in_prefix uninstall
[ -z "$(find "$prefix" ! -type d)" ] || fail "make uninstall left $(find "$prefix" ! -type d)"
