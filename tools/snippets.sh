# shellcheck shell=bash
# A code block in the docs follows a line <!-- FILE NAME -->, and is the part of FILE between two lines
# "// [NAME]", or with no NAME the whole file.

with_snippets() {
    awk '
        /^<!-- (examples|tests)\// { file = $2; name = $3 == "-->" ? "" : "// [" $3 "]"; print; next }
        /^```/ && copying { copying = 0 }
        copying { next }
        { print }
        /^```(cpp|toml)/ || (/^```[a-z]/ && file != "") {
            if (file == "") { print FILENAME ":" FNR ": this block names no source" >"/dev/stderr"; exit 1 }
            inside = name == ""; indent = 0; lines = 0
            while ((getline line <file) > 0) {
                if (name != "" && index(line, name)) { inside = !inside; indent = index(line, name) - 1 }
                else if (inside) { print substr(line, indent + 1); lines++ }
            }
            if (!lines) { print FILENAME ":" FNR ": no such snippet" >"/dev/stderr"; exit 1 }
            close(file); file = ""; copying = 1
        }' "$1"
}

check_snippets() {
    local page text
    for page in README.md docs/*.md; do
        text=$(with_snippets "$page")
        diff -u "$page" - <<<"$text" || { echo "dev: $page differs from the code; run ./dev format" >&2 && exit 1; }
    done
}

update_snippets() {
    local page text
    for page in README.md docs/*.md; do
        text=$(with_snippets "$page")
        echo "$text" >"$page"
    done
}
