# shellcheck shell=bash
# The format and lint checks. Each takes file names.

# Each version of LLVM formats a little differently, and adds checks to clang-tidy's groups.
readonly LLVM_VERSION=14

llvm_tool() {
    local program
    for program in "$1-$LLVM_VERSION" "$1"; do
        if have "$program" && [[ $("$program" --version) == *"version $LLVM_VERSION."* ]]; then
            echo "$program"
            return
        fi
    done
    say "skipped: needs $1 $LLVM_VERSION"
    return "$SKIPPED"
}

lint_c_format() {
    local program
    program=$(llvm_tool clang-format) || return
    if $fix; then "$program" -i "$@"; else "$program" --dry-run --Werror "$@"; fi
}

lint_c_tidy() {
    local program file
    # The analyzer cannot follow cmocka's assertions, so it looks at the product alone.
    local analyzer='clang-analyzer-*,-clang-analyzer-security.insecureAPI.DeprecatedOrUnsafe*'
    local depth=(-Xclang -analyzer-config -Xclang "max-nodes=$analyzer_steps")

    program=$(llvm_tool clang-tidy) || return
    build_in build -Dtests=enabled && node scripts/lib/clang-commands.js build .cache/clang || return
    for file; do
        if [[ $file == src/* ]]; then echo "--checks=$analyzer"; else echo --checks=; fi
        echo "$file"
    done | xargs -d '\n' -n 2 -P "$(nproc)" "$program" --quiet -p .cache/clang \
        "${depth[@]/#/--extra-arg=}" 2>&1 |
        sed -E '/^[0-9]+ warnings? generated\.$/d'
}

lint_javascript() {
    local status=0
    if $fix; then
        node_modules/.bin/eslint --fix "$@" || status=1
        node_modules/.bin/prettier --log-level warn --write "$@" || status=1
    else
        node_modules/.bin/eslint --max-warnings 0 "$@" || status=1
        node_modules/.bin/prettier --log-level warn --check "$@" || status=1
    fi
    return "$status"
}

lint_python() {
    local ruff=.cache/conda/bin/ruff
    [[ -x $ruff ]] || ruff=$(command -v ruff) || {
        say "skipped: needs ruff"
        return "$SKIPPED"
    }
    if $fix; then
        "$ruff" check --quiet --fix "$@" && "$ruff" format --quiet "$@"
    else
        "$ruff" check --quiet "$@" && "$ruff" format --quiet --diff "$@"
    fi
}

# lint_files FIX [FILE...]: FIX is true or false. Without files, takes the whole tree.
lint_files() {
    local fix=$1 file files=("${@:2}") c=() units=() product=() js=() python=() shell=()
    # Steps for each function. At the analyzer's own default, the whole tree takes ten minutes.
    local analyzer_steps=${MCPCAGE_ANALYZER_STEPS:-225000}

    if ((${#files[@]} == 0)); then
        analyzer_steps=${MCPCAGE_ANALYZER_STEPS:-40000}
        mapfile -t files < <(source_files)
    fi
    for file in "${files[@]}"; do
        case $file in
        *.c) c+=("$file") units+=("$file") ;;
        *.h) c+=("$file") ;;
        *.js | *.mjs | *.cjs) js+=("$file") ;;
        *.py) python+=("$file") ;;
        *.sh) shell+=("$file") ;;
        *) if head -n 1 "$file" | grep -qE '^#!.*[ /](ba)?sh$'; then shell+=("$file"); fi ;;
        esac
        if [[ $file == src/*.[ch] ]]; then product+=("$file"); fi
    done
    if ((${#c[@]})); then check clang-format lint_c_format "${c[@]}"; fi
    if ((${#product[@]})); then check layers node scripts/lib/layers.js "${product[@]}"; fi
    if ((${#shell[@]})); then check shellcheck shellcheck "${shell[@]}"; fi
    if ((${#js[@]})); then check 'ESLint and Prettier' lint_javascript "${js[@]}"; fi
    if ((${#python[@]})); then check ruff lint_python "${python[@]}"; fi
    if ((${#units[@]})); then check clang-tidy lint_c_tidy "${units[@]}"; fi
}
