# Completion of mcpcage for fish. mcpcage itself works out what to offer.

function __mcpcage_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex -- '^~/' "$HOME/" $words[1])
    command --query $program; or return
    set -l answer (command $program __complete -- $words[2..] "$typed" 2>/dev/null)

    switch "$answer[1]"
        case words
            string join -- \n $answer[2..]
        case files
            # For a command that it does not know, fish completes paths, also after "--flag=".
            complete --do-complete "__mcpcage_path $typed"
        case folders
            complete --do-complete "__mcpcage_path $typed" | string match -- '*/'
        case 'command *'
            set -l first (math (string split ' ' $answer[1])[2] + 2)
            complete --do-complete (string join -- ' ' (string escape -- $words[$first..]) "$typed")
    end
end

complete --command mcpcage --no-files --arguments '(__mcpcage_complete)'
