# Turns clang's syntax tree of shardbag.h into a C program, which prints a line for each fact that a
# compiled caller relies on.
def ours: select(.name // "" | test("^(sb|SB)_"));
def children($kind): .inner[]? | select(.kind == $kind);
def line($format; $value): "printf(\($format + "\n" | tojson), (long)\($value));";

def function: "puts(\("function \(.name): \(.type.qualType)" | tojson));";
def typedef: "puts(\("typedef \(.name): \(.type.qualType)" | tojson));";
def constants: children("EnumConstantDecl") | ours | line("constant \(.name): %ld"; .name);
def struct:
    .name as $name
    | line("struct \($name): %ld bytes"; "sizeof(struct \($name))"),
      (children("FieldDecl") | select(.name != "reserved")
       | line("field \($name) %ld \(.name): \(.type.qualType)"; "offsetof(struct \($name), \(.name))"));

"#include <shardbag.h>", "#include <stdio.h>", "int main(void) {",
(.inner[]
 | if .kind == "EnumDecl" then constants
   elif .kind == "FunctionDecl" then ours | function
   elif .kind == "TypedefDecl" then ours | typedef
   elif .kind == "RecordDecl" and .completeDefinition then ours | struct
   else empty end),
"}"
