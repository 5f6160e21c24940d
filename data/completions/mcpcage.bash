# shellcheck shell=bash
# Completion of mcpcage for bash. mcpcage itself works out what to offer.

_mcpcage() {
    local line=${COMP_LINE:0:COMP_POINT} typed=$2 words=() starts=() answer=() word index offset

    # Bash also breaks words at = and :, so those that no space parts are joined again.
    for ((index = 0; index <= COMP_CWORD; index++)); do
        word=${COMP_WORDS[index]}
        if ((index == 0)) || [[ $line == [[:space:]]* ]]; then
            words+=('') starts+=("$index")
        fi
        line=${line#"${line%%[![:space:]]*}"}
        if ((index == COMP_CWORD)); then word=$line; fi
        words[-1]+=$word
        line=${line:${#word}}
    done
    # Takes the quotes off, with no eval.
    for index in "${!words[@]}"; do
        word=${words[index]//[\"\']/}
        words[index]=${word//\\/}
    done

    mapfile -t answer < <(command "${words[0]/#\~\//$HOME/}" __complete -- "${words[@]:1}" 2>/dev/null)
    COMPREPLY=()
    case ${answer[0]-} in
    words)
        offset=$((${#words[-1]} - ${#typed}))
        for word in "${answer[@]:1}"; do
            word=${word%%$'\t'*}
            COMPREPLY+=("${word:offset}")
        done
        ;;
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    command*)
        offset=${starts[${answer[0]#* } + 1]}
        if declare -F _command_offset >/dev/null; then
            _command_offset "$offset"
        else
            compopt -o default
            if ((offset == COMP_CWORD)) && [[ $typed != */* ]]; then
                mapfile -t COMPREPLY < <(compgen -c -- "$typed")
            fi
        fi
        ;;
    esac
}

complete -F _mcpcage mcpcage
