# Completion of mpishim, mpirun and mpiexec. Made by "mpishim completion bash".
_mpishim() {
  # Name and meaning.
  local -a commands=(
    @COMMANDS@)
  # A command and one word that may follow it.
  local -a own=(
    @WORDS@)
  # Spelling, number of values, what to offer for the first, and meaning.
  local -a flags=(
    @FLAGS@)

  # Bash splits words at ":" and "=", which host lists and variables hold.
  local -a words offers=()
  local line=${COMP_LINE:0:COMP_POINT} word=$2 row next=1
  read -a words <<<"$line"
  if [[ $line == *[^\\][[:space:]] ]]; then words+=(""); fi
  local last=$((${#words[@]} - 1))
  COMPREPLY=()

  if [[ ${1##*/} == mpishim* ]]; then
    if ((last == 1)); then
      _mpishim_offer -W "${commands[*]%% *} --help --version"
      return
    fi
    for row in "${own[@]}"; do
      if [[ $row == "${words[1]} "* ]]; then offers+=("${row#* }"); fi
    done
    if [[ ${words[1]} != run && ${words[1]} != compare && ${words[1]} != doctor ]]; then
      _mpishim_offer -W "${offers[*]-}"
      return
    fi
    next=2
  fi

  local name flag count offer value
  while ((next < last)); do
    name=${words[next++]}
    if [[ $name != -* ]]; then
      # The program's own arguments last until ":".
      while ((next < last)) && [[ ${words[next]} != : ]]; do ((++next)); done
      if ((next++ == last)); then
        _mpishim_offer -f
        return
      fi
      continue
    fi
    _mpishim_look_up "${name%%=*}"
    if [[ $name == *=* ]]; then count=0; fi
    value=${words[next]}
    if [[ $count == 2 && $name == *env && $value == *=* ]]; then count=1; fi
    if ((next + count > last)); then
      if ((next == last)); then _mpishim_value; fi
      return
    fi
    next=$((next + count))
  done

  case ${words[last]} in
    -*=*)
      _mpishim_look_up "${words[last]%%=*}"
      _mpishim_value
      ;;
    -*) _mpishim_offer -W "${flags[*]%% *} ${offers[*]-}" ;;
    *) _mpishim_offer -c ;;
  esac
}

# Any option takes one dash or two.
_mpishim_look_up() {
  local bare=${1#-}
  count=0 offer=-
  for row in "${flags[@]}"; do
    if [[ $row == "-${bare#-} "* || $row == "--${bare#-} "* ]]; then
      read -r flag count offer row <<<"$row"
      return
    fi
  done
}

_mpishim_value() {
  case $offer in
    file) _mpishim_offer -f ;;
    folder) _mpishim_offer -d ;;
    host) _mpishim_offer -A hostname ;;
    program) _mpishim_offer -c ;;
    -) ;;
    *) _mpishim_offer -W "${offer//,/ }" ;;
  esac
}

_mpishim_offer() {
  if [[ $1 == -[cdf] ]]; then compopt -o filenames 2>/dev/null; fi
  mapfile -t COMPREPLY < <(compgen "$@" -- "$word")
}

complete -F _mpishim mpirun mpiexec mpishim
