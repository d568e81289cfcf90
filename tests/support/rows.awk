# Functions for the rows that tests make up. The numbers are the same under every awk.
function unit() {
    seed = (seed ? seed : 12345) * 48271 % 2147483647
    return seed / 2147483647
}

function roll(sides) {
    return int(unit() * sides)
}

# From `least` to `most` ids from `first` on, of which the low ones are the commoner.
function ids(least, most, first, count, separator, prefix,    n, list) {
    list = prefix (first + int(unit() ^ 2 * count))
    for (n = least + roll(most - least + 1); n > 1; n--)
        list = list separator prefix (first + int(unit() ^ 2 * count))
    return list
}

function quoted(text) {
    return "\"" text "\""
}

function whole(number) {
    return sprintf("%.0f", number)
}
