#!/bin/bash
# commands.md and the manual page are current, markup is converted for each medium, and no link dangles.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

export LC_ALL=C

MAKEFLAGS='' make -s -C "$BUILD_DIR" manual MANUAL_DIR="$PWD" >out 2>err || fail "make manual"
for page in commands.md shardbag.1; do
    diff "$SOURCE_DIR/docs/$page" "$page" || fail "docs/$page is stale: run \"make -C build manual\""
done
grep -qF -- '--overlap on\|off` | whether to [overlap' commands.md || fail "a bar ends a cell"

"$BUILD_DIR/shardbag" train --help >out
grep -qx 'Usage: shardbag train JOB --out DIR \[OPTIONS\]' out || fail "no usage"
grep -qE '^  --record-steps N +how many steps to record \(default: 2\)$' out || fail "no flag with its default"
! grep -E '`|\]\(|\.md|.{81}' out || fail "the help has markup or a long line"

to_man() {
    awk -f "$SOURCE_DIR/scripts/markdown-to-man.awk"
}

to_man >out <<'END'
.a [link](page.md#place), "b" and `c\d-e`
'f

| head | head |
|---|---|
| `--g H\|i` | `[~^]` |
END
diff - out <<'END' || fail "wrong roff"
.PP
\&.a link, \(dqb\(dq and \fBc\ed\-e\fR
\(aqf
.TP
\fB\-\-g\fR \fIH\fR|\fBi\fR
\fB[\(ti\(ha]\fR
END
for markdown in '*emphasis*' '- a list' '`open' $'|---|\n| a | b | c |' 'é' '```'; do
    ! to_man <<<"$markdown" >out 2>err || fail "the converter took $markdown"
done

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
