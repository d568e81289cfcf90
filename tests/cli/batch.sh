#!/bin/bash
# shardbag batch, on the parts of a recording whose results are known.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

"$BUILD_DIR/tests/make-recording" good
part=good/step-0000.part-0001.safetensors

expect 0 3 batch "$part" --expand --full
holds out '.variable_stride == false and (.keys | sort) == ["history", "item", "tag", "unread"]
    and .stride > 0 and .stride_per_key == [.stride, .stride, .stride, .stride]
    and (.lengths | length) == 4 * .stride and (.values | length) == (.length_per_key | add)'
mv out plain.json
expect 0 1 batch "$part" --dedup --out small.safetensors
holds out '.variable_stride and (.stride_per_key | add) < 4 * .stride and (has("values") | not)'
expect 0 1 batch small.safetensors --expand --full
cmp out plain.json || fail "deduplication changed the samples"

expect 0 1 batch small.safetensors --keys tag,item,tag --full --out chosen.safetensors
holds out '.keys == ["tag", "item", "tag"] and .stride_per_key[0] == .stride_per_key[2]'
mv out chosen.json
expect 0 1 batch chosen.safetensors --full
cmp out chosen.json || fail "the file differs from what was described"

# Parts that are rewritten in place keep their gradients, and give the same results.
for changed in good/step-0001.part-000[0-2].safetensors; do
    expect 0 1 batch "$changed" --keys tag,history,item --dedup --out "$changed"
done
expect 0 2 replay good --check

# A batch of five samples and no keys.
empty='"dtype":"I32","data_offsets":[0,0],"shape"'
printf '\0\2\0\0\0\0\0\0%-512s' "{\"__metadata__\":{\"keys\":\"[]\",\"inverse_keys\":\"[]\"},
    \"values\":{$empty:[0]},\"lengths\":{$empty:[0]},\"inverse_indices\":{$empty:[0,5]}}" \
    >no-keys.safetensors
expect 0 1 batch no-keys.safetensors --dedup --expand --out no-keys.safetensors
expect 0 1 batch no-keys.safetensors --full
holds out '.keys == [] and .stride == 5 and .stride_per_key == [] and .values == []'

expect_error 2 "$part: key \"user\": is not in the batch" 3 batch "$part" --keys item,user
expect_error 2 "good: is a folder" 1 batch "$part" --out good
expect_error 1 "cannot write" 1 batch "$part" --out none/small.safetensors
expect_error 2 "job.yaml: is cut off, or is not a safetensors file" 1 batch good/job.yaml
LC_ALL=C sed 's/\\"unread\\"/\\"tag\\"   /' "$part" >twice.safetensors
expect_error 2 'key "tag"' 1 batch twice.safetensors
