# awk -f scripts/markdown-to-man.awk docs/commands.md
# Prints the commands' reference as a manual page, for "make manual". It knows this much Markdown, and
# fails on other markup and on text that is not ASCII:
#   # title         the page's header; the next paragraph, "`shardbag` does this.", is its NAME
#   ## and ###      sections and subsections
#   a table         of two columns: a tagged paragraph for each row after the head
#   a fenced block  a synopsis if it is marked "text", and otherwise an example
#   `code`          bold, with the values of flags in italics
#   [text](target)  the text alone

function refuse(why) {
    print FILENAME ":" FNR ": " why >"/dev/stderr"
    failed = 1
    exit 1
}

# Text as roff must have it to print the same characters.
function escape(text,    i, c, out) {
    for (i = 1; i <= length(text); i++) {
        c = substr(text, i, 1)
        out = out (c in ESCAPES ? ESCAPES[c] : c)
    }
    return out
}

# Bold, except that words in capitals are italic, and brackets and bars plain.
function usage(text,    token, out) {
    while (match(text, /[A-Z]+|[^][A-Z| ]+/)) {
        token = substr(text, RSTART, RLENGTH)
        out = out substr(text, 1, RSTART - 1) (token ~ /[A-Z]/ ? "\\fI" : "\\fB") escape(token) "\\fR"
        text = substr(text, RSTART + RLENGTH)
    }
    return out text
}

function code(text) {
    return text ~ /^--/ ? usage(text) : "\\fB" escape(text) "\\fR"
}

function prose(text) {
    gsub(/\]\([^)]*\)|\[/, "", text)
    if (text ~ /[]*_<\\]/) refuse("unknown markup in \"" text "\"; put such characters in backticks")
    return escape(text)
}

# Backticks cut a line into prose and code, in turns.
function inline(line,    parts, count, i, out) {
    count = split(line, parts, "`")
    if (count % 2 == 0) refuse("a backtick is not closed on its line, or a cell is empty")
    for (i = 1; i <= count; i++) out = out (i % 2 ? prose(parts[i]) : code(parts[i]))
    return out
}

# A line that starts with a point would be a request.
function print_text(roff) {
    print (roff ~ /^\./ ? "\\&" : "") roff
}

function print_row(row,    cells, i) {
    gsub(/\\\|/, "\t", row)
    if (split(row, cells, / ?\| ?/) != 4) refuse("a table must have two columns")
    print ".TP"
    for (i = 2; i <= 3; i++) {
        gsub(/\t/, "|", cells[i])
        print_text(inline(cells[i]))
    }
}

BEGIN {
    ESCAPES["\\"] = "\\e"; ESCAPES["-"] = "\\-"; ESCAPES["'"] = "\\(aq"; ESCAPES["\""] = "\\(dq"
    ESCAPES["`"] = "\\(ga"; ESCAPES["^"] = "\\(ha"; ESCAPES["~"] = "\\(ti"
}

/[^ -~]/ { refuse("a tab, or a character that is not ASCII") }

# `block` is what the line before belongs to: a heading, paragraph, table, synopsis or example. After an
# empty line it is "", except under a heading. .EE turns hyphenation on again, which would break flags.
block == "synopsis" { if (/^```/) { print ".fi"; block = "" } else print_text(usage($0)); next }
block == "example" { if (/^```/) { print ".EE\n.RE\n.nh"; block = "" } else print_text(escape($0)); next }
/^$/ { if (block != "heading") block = ""; next }
sub(/^<!--/, "") { sub(/ *-->$/, ""); print ".\\\"" $0; next }
/^# / { print ".TH SHARDBAG 1 \"\" shardbag \"User Commands\"\n.nh\n.ad l\n.SH NAME"; is_name = 1; next }
is_name { sub(/^`shardbag` /, ""); sub(/\.$/, ""); print "shardbag \\- " inline($0); is_name = 0; next }
sub(/^## /, "") { print ".SH " inline(toupper($0)); block = "heading"; next }
sub(/^### /, "") { print ".SS " inline($0); block = "heading"; next }
/^\|---/ { block = "table"; next }
/^\|/ { if (block == "table") print_row($0); next }
/^([ #>]|[-+] |[0-9]+\. )/ { refuse("unknown markup at the start of the line") }

block == "" { print ".PP" }
/^```text$/ { print ".nf"; block = "synopsis"; next }
/^```/ { print ".RS 4\n.EX"; block = "example"; next }
{ print_text(inline($0)); block = "paragraph" }

END { if (!failed && block ~ /synopsis|example/) refuse("a fenced block is not closed") }
