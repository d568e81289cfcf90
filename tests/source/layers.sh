#!/bin/bash
# The structure of src: a layer uses only those that Makefile.am lists before it, a few parts are kept
# further apart, and no files need each other. The objects are read as well as the includes, since a
# public header declares functions of many layers.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

sed -n 's|^include src/\(.*\)/files.am$|\1|p' "$SOURCE_DIR/Makefile.am" >layers
(cd "$SOURCE_DIR/src" && printf '%s\n' */) | tr -d / | sort | diff - <(sort layers) ||
    fail "src has other folders than Makefile.am lists"

# A build has either oneDNN's back end or the file that stands in for it. One that runs tests has MPI.
is_built() {
    case $1 in
    comm/transport/mpi_absent) false ;;
    nn/products/onednn/absent) [ "$HAVE_ONEDNN" != yes ] ;;
    nn/products/onednn*) [ "$HAVE_ONEDNN" = yes ] ;;
    esac
}

# Each line of ./facts is "FILE includes|defines|needs NAME".
objects=()
while read -r file; do
    is_built "$file" || continue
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

# Each line of ./uses is "FILE OTHER", for a header that the file includes or a source whose symbol it needs.
awk '!second { if ($2 == "defines") home[$3] = $1; next }
    $2 == "includes" { print $1, $3 }
    $2 == "needs" { print $1, ($3 in home ? home[$3] : $3) }' facts second=1 facts | sort -u >uses

awk 'function layer(path) { sub("/.*", "", path); return path }
    FILENAME == "layers" { level[$1] = FNR; next }
    layer($2) in level && level[layer($2)] > level[layer($1)] { print "src/" $1, "uses", $2; bad = 1 }
    END { exit bad }' layers uses || fail "the layers are out of order"

# forbid USERS USED WHY [EXEMPT]: the first two are patterns for the start of a path, and the last is one
# for a whole line of ./uses.
forbid() {
    grep -qE "^$1" uses || fail "no file matches $1"
    ! grep -E "^($1)[^ ]* ($2)" uses | grep -vE "${4:-^$}" || fail "$3"
}
forbid . '\.\.' "name an include from src"
forbid . 'P?MPI_|mpi\.h$' "only comm/transport may call MPI" '^comm/transport/mpi_[a-z]*\.c '
shown='embed/(collection|lookup|state/(arrays|load|local_rows))\.h'
forbid . 'embed/.*\.h$' "the other headers of embed are private" "^embed/| $shown$"
forbid "$shown" embed/ "a header that other layers use must not include a private one" " $shown$"
forbid nn/ '(comm|cluster|plan|embed)/' "the dense model knows nothing of ranks, plans or tables"
forbid serve/ comm/ "the scorer does not communicate"
forbid data/encode/ '(comm|data/cache|data/load)/' "encoding needs neither ranks nor the cache"
forbid data/cache/ data/load/ "the cache does not know how it is read"
grep -q '^comm/transport/.* MPI_Ialltoallv$' uses || fail "the search for MPI's calls finds none"

grep -E '\.c$' uses | tsort >/dev/null || fail "those source files need each other"

! grep -rnE '# *include *"[^"]*/' "$SOURCE_DIR"/{apps,examples} || fail "only the public headers are for them"
