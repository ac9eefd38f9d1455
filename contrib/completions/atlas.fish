# fish completion for atlas.

function __atlas_complete
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l current (commandline --current-token --cut-at-cursor)
    set -l flag (string match --regex -- '^--[^=]*=' "$current")
    set -l value (string replace --regex -- '^--[^=]*=' '' "$current")
    set -l program (string replace --regex -- '^~/' "$HOME/" $words[1])
    type --query -- $program; or return
    set -l answer ($program __complete $words[2..-1] "$current" 2>/dev/null)

    set -l candidates
    switch "$answer[1]"
        case files
            set candidates (__fish_complete_path "$value")
        case directories
            set candidates (__fish_complete_directories "$value")
        case words
            set --erase answer[1]
            set candidates $answer
    end
    string join -- \n "$flag"$candidates
end

complete --command atlas --no-files --arguments '(__atlas_complete)'
