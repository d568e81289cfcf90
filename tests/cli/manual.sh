#!/bin/bash
# The manual page and commands.md have the commands and flags of the help, and no link dangles.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

export LC_ALL=C
FLAG='--[a-z][a-z-]*'

# Reads synopses, one on each line, and lists their commands and each command's flags.
list_synopses() {
    local command rest
    while read -r _ command rest; do
        echo "$command"
        grep -oE -- "$FLAG" <<<"$rest" | sed "/^--help$/d; s/^/$command /" || true
    done | sort -u
}

list_flags() {
    grep -oE -- "$FLAG" | sort -u
}

# matches_help PAGE LIST: standard input is the help's LIST.
matches_help() {
    diff "$2" - || fail "$1 lacks (<) or should not have (>) these $2"
}

"$BUILD_DIR/shardbag" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' >commands
while read -r command; do
    echo "shardbag $command $("$BUILD_DIR/shardbag" "$command" --help </dev/null | grep -oE -- "^  $FLAG" | xargs)"
done <commands >help
grep -q '^shardbag train .*--resume' help || fail "the help is not laid out as this test expects"
list_synopses <help >synopses
"$BUILD_DIR/shardbag" --version >/dev/null
echo --version | cat - help | list_flags >flags

page=$SOURCE_DIR/docs/commands.md
awk '/^```/ { if (inside) print ""; inside = /text/; next } inside { printf "%s ", $0 }' "$page" |
    list_synopses | matches_help commands.md synopses
grep -oE "^\| .$FLAG" "$page" | list_flags | matches_help commands.md flags
# The section on launching names flags of mpirun.
sed '/^## Launching/,/^## /d' "$page" | list_flags | matches_help commands.md flags

sed 's/\\-/-/g' "$SOURCE_DIR/docs/shardbag.1" >page.1
awk '/^\.YS/ { print ""; inside = 0 } sub(/^\.SY /, "") { inside = 1 } inside { gsub(/"/, ""); printf "%s ", $0 }' page.1 |
    list_synopses | matches_help shardbag.1 synopses
grep -A1 '^\.TP' page.1 | list_flags | matches_help shardbag.1 flags
list_flags <page.1 | matches_help shardbag.1 flags

# A page without its blocks of code.
prose() {
    awk '/^```/ { inside = !inside; next } !inside' "$1"
}

# The anchors of a page's headings, as GitHub makes them.
anchors() {
    prose "$1" | sed -n 's/^##* //p' | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-' |
        awk '{ print $0 (seen[$0] ? "-" seen[$0] : ""); seen[$0]++ }'
}

for page in "$SOURCE_DIR"/README.md "$SOURCE_DIR"/docs/*.md; do
    while IFS='#' read -r file anchor; do
        target=${file:+${page%/*}/$file}
        if [ ! -e "${target:=$page}" ] || { [ -n "$anchor" ] && ! grep -qxF -- "$anchor" <(anchors "$target"); }; then
            echo "${page##*/}: $file${anchor:+#$anchor}"
        fi
    done < <(prose "$page" | grep -oE '\]\([^):]+\)' | sed 's/^](//; s/)$//' | sort -u)
done >dangling
[ ! -s dangling ] || fail "these links lead nowhere:"$'\n'"$(<dangling)"
