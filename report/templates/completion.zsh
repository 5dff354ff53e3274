#compdef mpishim mpirun mpiexec
# Made by "mpishim completion zsh".
_mpishim() {
  # Name and meaning.
  local -a subcommands=(
    @COMMANDS@)
  # A command and one word that may follow it.
  local -a own=(
    @WORDS@)
  # Spelling, number of values, what to offer for the first, and meaning.
  local -a flags=(
    @FLAGS@)

  local -a offers row
  local next=2 name count
  if [[ ${words[1]:t} == mpishim* ]]; then
    if ((CURRENT == 2)); then
      offers=("${(@)subcommands/ /:}" '--help:show help' '--version:print the version')
      _describe command offers
      return
    fi
    offers=(${${(M)own:#${words[2]} *}#* })
    if [[ ${words[2]} != (run|doctor|compare) ]]; then
      compadd -a offers
      return
    fi
    next=3
  fi

  while ((next < CURRENT)); do
    name=${words[next++]}
    if [[ $name != -* ]]; then
      # The program's own arguments last until ":".
      count=${words[(ieb:next:):]}
      if ((count >= CURRENT)); then
        shift $((next - 2)) words
        ((CURRENT -= next - 2))
        _normal
        return
      fi
      next=$((count + 1))
      continue
    fi
    _mpishim_look_up ${name%%=*}
    count=${row[2]:-0}
    [[ $name == *=* ]] && count=0
    [[ $count == 2 && $name == *env && ${words[next]} == *=* ]] && count=1
    if ((next + count > CURRENT)); then
      ((next == CURRENT)) && _mpishim_value
      return
    fi
    ((next += count))
  done

  case $PREFIX in
    -*=*)
      _mpishim_look_up ${PREFIX%%=*}
      compset -P 1 '*='
      _mpishim_value
      ;;
    -*)
      for name in $flags; do offers+=("${name%% *}:${name#* * * }"); done
      _describe option offers
      ;;
    *) _command_names -e ;;
  esac
}

# Any option takes one dash or two.
_mpishim_look_up() {
  local bare=${${1#-}#-}
  row=(${=${(M)flags:#(-|--)$bare *}})
}

_mpishim_value() {
  case ${row[3]:--} in
    file) _files ;;
    folder) _files -/ ;;
    host) compset -P '*,'; _hosts ;;
    program) _command_names -e ;;
    -) _message value ;;
    *) compadd -- ${(s:,:)row[3]} ;;
  esac
}

# The file may be found on fpath, or sourced.
if [[ ${zsh_eval_context[-1]} == loadautofunc ]]; then _mpishim "$@"; else compdef _mpishim mpishim mpirun mpiexec; fi
