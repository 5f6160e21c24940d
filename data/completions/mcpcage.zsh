#compdef mcpcage
# Completion of mcpcage for zsh. mcpcage itself works out what to offer.

_mcpcage() {
    local program=${(Q)words[1]} line
    local -a answer offers

    answer=("${(@f)$(command ${program/#\~\//$HOME/} __complete -- \
        "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
    case $answer[1] in
    words)
        for line in $answer[2,-1]; do
            offers+=("${${${line%%$'\t'*}//:/\\:}}${${line#*$'\t'}:+:${line#*$'\t'}}")
        done
        _describe -t arguments argument offers
        ;;
    files | folders)
        compset -P 1 '--*='
        if [[ $answer[1] == files ]]; then _files; else _files -/; fi
        ;;
    command*)
        local -i skipped=$((${answer[1]#* } + 1))
        shift $skipped words
        ((CURRENT -= skipped))
        _normal
        ;;
    *) return 1 ;;
    esac
}

# From fpath, this file is the body of the function. Sourced, it only defines it.
if [[ $funcstack[1] == _mcpcage ]]; then
    _mcpcage "$@"
else
    compdef _mcpcage mcpcage
fi
