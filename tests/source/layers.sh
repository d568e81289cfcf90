#!/bin/bash
# A layer of src uses only those that Makefile.am lists before it, and only dist calls MPI. The objects
# are read as well as the includes, since a public header declares functions of many layers.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

sed -n 's|^include src/\(.*\)/files.am$|\1|p' "$SOURCE_DIR/Makefile.am" >layers
(cd "$SOURCE_DIR/src" && printf '%s\n' */) | tr -d / | sort | diff - <(sort layers) ||
    fail "src has other folders than Makefile.am lists"

# Each line of ./facts is "FILE includes|defines|needs NAME".
while read -r file; do
    sed -nE "s|^ *# *include *[\"<]([^\">]*)[\">].*|$file includes \1|p" "$SOURCE_DIR/src/$file"
    if [[ $file == *.c ]]; then
        objects=$(find "$BUILD_DIR/src/$(dirname "$file")"/{,.libs} -maxdepth 1 -name "$(basename "$file" .c).o" 2>/dev/null || true)
        [ -n "$objects" ] || fail "$file was not built" >&2
        nm --extern-only "${objects%%$'\n'*}" | awk -v file="$file" '{ print file, ($1 == "U" ? "needs" : "defines"), $NF }'
    fi
done < <(find "$SOURCE_DIR/src" -name '*.[ch]' -printf '%P\n') >facts

awk 'function layer(path) { sub("/.*", "", path); return path }
    function refuse(why) { print "src/" $1, $2, $3 ":", why; bad = 1 }
    FILENAME == "layers" { level[$1] = FNR; next }
    !second { if ($2 == "defines") home[$3] = layer($1); next }
    { own = layer($1); used = $2 == "includes" ? layer($3) : home[$3] }
    $2 == "includes" && $3 ~ /\.\./ { refuse("name it from src") }
    $2 != "defines" && used in level && level[used] > level[own] { refuse(used " comes after " own) }
    $3 ~ /^(P?MPI_|mpi\.h$)/ { if (own == "dist") calls_mpi = 1; else refuse("only dist calls MPI") }
    END { exit bad || !calls_mpi }' layers facts second=1 facts || fail "the layers are out of order"

! grep -rnE '# *include *"[^"]*/' "$SOURCE_DIR"/{apps,examples} || fail "only the public headers are for them"
