# Completion of mpishim, mpirun and mpiexec. Made by "mpishim completion fish".

# Name and meaning.
set -g __mpishim_commands \
    @COMMANDS@
# A command and one word that may follow it.
set -g __mpishim_own \
    @WORDS@
# Spelling, number of values, what to offer for the first, and meaning.
set -g __mpishim_flags \
    @FLAGS@

# Prints the number of values and the offer. Any option takes one dash or two.
function __mpishim_look_up -a word
    set -l bare (string replace -r -- '^--?([^=]*).*' '$1' $word | string escape --style=regex)
    set -l found (string replace -rf -- "^--?$bare (\S+ \S+).*" '$1' $__mpishim_flags) '0 -'
    string split ' ' -- $found[1]
end

function __mpishim_value -a offer word
    switch $offer
        case file
            __fish_complete_path $word
        case folder
            __fish_complete_directories $word
        case host
            __fish_print_hostnames
        case program
            complete -C (string escape -n -- $word)
        case -
        case '*'
            string split , -- $offer
    end
end

function __mpishim_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l offers
    if string match -qr '(^|/)mpishim[^/]*$' -- $words[1]
        if not set -q words[2]
            string replace ' ' \t -- $__mpishim_commands '--help show help' '--version print the version'
            return
        end
        set offers (string match -- "$words[2] *" $__mpishim_own | string replace -r '^\S+ ' '')
        if not contains -- $words[2] run doctor compare
            string join \n -- $offers
            return
        end
        set -e words[1]
    end
    set -e words[1]

    while set -q words[1]
        set -l name $words[1]
        set -e words[1]
        if not string match -q -- '-*' $name
            # The program's own arguments last until ":".
            if not set -l colon (contains -i -- : $words)
                __fish_complete_path $word
                return
            end
            set -e words[1..$colon]
            continue
        end
        set -l row (__mpishim_look_up $name)
        string match -q -- '*=*' $name; and continue
        string match -qr -- '^2 \S*env \S*=' "$row[1] $name $words[1]"; and set row[1] 1
        if test (count $words) -lt $row[1]
            set -q words[1]; or __mpishim_value $row[2] $word
            return
        end
        test $row[1] = 0; or set -e words[1..$row[1]]
    end

    switch $word
        case '-*=*'
            set -l parts (string split -m 1 = -- $word)
            string join \n -- $parts[1]=(__mpishim_value (__mpishim_look_up $word)[2] $parts[2])
        case '-*'
            string replace -r '^(\S+) \S+ \S+ ' '$1'\t -- $__mpishim_flags $offers
        case '*'
            __mpishim_value program $word
    end
end

for name in mpishim mpirun mpiexec
    complete -c $name -e
    complete -c $name -f -a '(__mpishim_complete)'
end
