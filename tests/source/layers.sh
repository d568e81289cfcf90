#!/bin/bash
# A layer of src uses only those that Makefile.am lists before it, and only comm calls MPI. The objects
# are read as well as the includes, since a public header declares functions of many layers.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

sed -n 's|^include src/\(.*\)/files.am$|\1|p' "$SOURCE_DIR/Makefile.am" >layers
(cd "$SOURCE_DIR/src" && printf '%s\n' */) | tr -d / | sort | diff - <(sort layers) ||
    fail "src has other folders than Makefile.am lists"

# Each line of ./facts is "FILE includes|defines|needs NAME".
objects=()
while read -r file; do
    object=$file.o
    [ -e "$BUILD_DIR/src/$object" ] || object=${file%/*}/.libs/${file##*/}.o
    objects+=("$object")
done < <(find "$SOURCE_DIR/src" -name '*.c' -printf '%P\n' | sed 's/\.c$//')
{
    (cd "$SOURCE_DIR/src" && grep -rE --include='*.[ch]' '^ *# *include' -- *) |
        sed -E 's|: *# *include *["<]([^">]*)[">].*| includes \1|'
    (cd "$BUILD_DIR/src" && nm --extern-only --print-file-name "${objects[@]}") |
        awk '{ sub(/\.libs\//, "", $1); sub(/\.o:.*/, ".c", $1); print $1, ($2 == "U" ? "needs" : "defines"), $NF }'
} >facts

awk 'function layer(path) { sub("/.*", "", path); return path }
    function refuse(why) { print "src/" $1, $2, $3 ":", why; bad = 1 }
    FILENAME == "layers" { level[$1] = FNR; next }
    !second { if ($2 == "defines") home[$3] = layer($1); next }
    { own = layer($1); used = $2 == "includes" ? layer($3) : home[$3] }
    $2 == "includes" && $3 ~ /\.\./ { refuse("name it from src") }
    $2 != "defines" && used in level && level[used] > level[own] { refuse(used " comes after " own) }
    $3 ~ /^(P?MPI_|mpi\.h$)/ { if (own == "comm") calls_mpi = 1; else refuse("only comm calls MPI") }
    END { exit bad || !calls_mpi }' layers facts second=1 facts || fail "the layers are out of order"

! grep -rnE '# *include *"[^"]*/' "$SOURCE_DIR"/{apps,examples} || fail "only the public headers are for them"
