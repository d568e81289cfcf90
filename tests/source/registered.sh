#!/bin/bash
# No test is written and then never run. The head of tests/files.am says how to register one.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

for file in "$SOURCE_DIR"/tests/{cli,install,ranks,source,unit}/*.{sh,c}; do
    [ ! -e "$file" ] || grep -qwF "${file#"$SOURCE_DIR/"}" "$SOURCE_DIR/tests/files.am" ||
        fail "tests/files.am does not list $file"
done

for folder in "$SOURCE_DIR"/tests/{unit,ranks}; do
    diff <(sed -n 's/^const CU_TestInfo \(\w*\)\[.*/\1/p' "$folder"/*.c | sort) \
        <(grep -oP '\{"[^"]*", \K\w+_TESTS' "$folder/main.c" | sort) || fail "$folder/main.c lacks (<) these suites"
done
