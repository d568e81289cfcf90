#!/bin/bash
# shardbag replay, on a recording whose expected results come from the single-process reference.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

"$BUILD_DIR/tests/make-recording" good

# Overwrites the last float of a file with 1000.
change_last_value() {
    printf '\x00\x00\x7a\x44' |
        dd of="$1" bs=1 seek=$(($(stat -c %s "$1") - 4)) conv=notrunc status=none
}

while read -r ranks sharding kernels; do
    SHARDBAG_KERNELS=$kernels expect 0 "$ranks" replay good --check --sharding "$sharding"
done < <(layouts {0..4})

for dedup in auto on off; do
    expect 0 3 replay good --check --expand --dedup "$dedup"
done

for kernels in $(kernel_sets); do
    SHARDBAG_KERNELS=$kernels expect 0 2 replay good --time
    holds out ".kernels == \"$kernels\" and .step_ms > 0 and .samples_per_s > 0
        and .validate_ms > 0 and .validate_ms < .step_ms and .phases.deduplicate.ms < .step_ms"
done

for name in step-0002.part-0004.safetensors weights.safetensors; do
    rm -rf changed && cp -r good changed
    change_last_value "changed/expected/$name"
    expect_error 1 "expected/$name" 3 replay changed --check --sharding column_wise
    grep -q 'shardbag: 1 of [0-9]* values differ.*expected 1000,' err || fail "wrong difference"
done

# What --out writes on some ranks is what --check accepts on others, and the same again to the bit.
cp -r good model && rm -r model/expected model/weights.safetensors
expect_error 2 "nothing to check against" 2 replay model --model --check
expect 0 3 replay model --model --sharding row_wise --out model/expected
expect 0 1 replay model --model --check
expect 0 4 replay model --model --sharding column_wise --out model/expected
expect 0 2 replay model --model --check --sharding data_parallel
expect 0 3 replay model --model --sharding row_wise --out model/expected
expect 0 7 replay model --model --check --sharding table_wise
expect 0 3 replay model --model --sharding row_wise --out again
diff -r model/expected again || fail "two equal runs differ"

expect_error 2 "would replace a recording" 2 replay good --out model
expect_error 2 "would replace what it is checked" 2 replay good --check --out ./good/expected/
expect_error 2 "different options: check: rank 0 has true, and rank 1 has false" \
    1 replay good --check : -n 1 "$BUILD_DIR/shardbag" replay good
cp -r good other && change_last_value other/weights.safetensors
expect_error 2 "different recordings: digest" 1 replay good : -n 1 "$BUILD_DIR/shardbag" replay other
expect_error 2 "excludes" 2 replay good --time --check
expect_error 2 'safetensors: key "' 7 replay good --set tables.tags.rows=1
expect_error 2 "cannot open the recording" 1 replay nowhere
cp -r good damaged
sed -i 's/"labels"/"lables"/' damaged/step-0002.part-0000.safetensors
expect_error 2 'tensor "lables" has no place' 2 replay damaged
truncate -s 100 damaged/step-0001.part-0004.safetensors
expect_error 2 "step-0001.part-0004.safetensors: is cut off" 4 replay damaged
rm damaged/step-0001.part-0002.safetensors
expect_error 2 "step-0001.part-0002.safetensors: is missing" 3 replay damaged
