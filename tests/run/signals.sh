#!/usr/bin/env bash
# signals.sh CASE [PREFIX...] sends signals to `PREFIX signal_log`, or to another program, and prints
# the result. Without a prefix it shows what the bare program does. No case relies on a fixed delay:
# each one waits for the event that it expects.
# shellcheck disable=SC2016 # The programs' own shells expand those variables.
set -eu
case=$1
prefix=("${@:2}")
self=$(realpath "$0")
# The tag is in the program's command line, so `pkill -f` matches nothing else on the machine.
tag=tag-$$-$RANDOM

until_true() { until "$@"; do sleep 0.01; done; }
has_lines() { [[ -e log && $(wc -l <log) -ge $1 ]]; }
has_signal() { tail -n +2 log | grep -qx "$1"; }
in_state() { [[ $(ps -o state= -p "$2") == "$1" ]]; }
not() { ! "$@"; }
tree() { echo "$1" && for child in $(pgrep -P "$1"); do tree "$child"; done; }

# Sets the pids `program` and `top`. `top` is warpmeter, or the program itself if there is no prefix.
await_program() {
  until_true has_lines 1
  read -r program top <log
  ((${#prefix[@]} > 0)) || top=$program
}

# The program, or warpmeter, leads a process group, as a shell's job does.
start() {
  set -m
  "${prefix[@]}" signal_log "$@" "$tag" >log &
  set +m
  await_program
}

# Signals are forwarded in order, so any duplicate arrives before this final signal.
finish() {
  kill -s RTMAX "$top"
  until_true not kill -0 "$top" 2>/dev/null
  tail -n +2 log | xargs
}

# Sends each signal that can be caught, with the given command, and waits until it has arrived.
send_each() {
  local number lines=1
  for number in {1..8} {10..18} {20..31} 34 35 63; do
    "$@" "$number"
    until_true has_lines $((++lines))
  done
}
to_top() { kill -n "$1" "$top"; }
to_group() { kill -n "$1" -- "-$top"; }
to_all() { kill -n "$1" "${all[@]}"; }
by_pattern() { pkill "-$1" -f "$tag"; }

# Runs a case in a terminal of its own, whose keyboard is the file `keys`.
in_terminal() {
  mkfifo keys
  env --default-signal SHELL="$BASH" \
    script --quiet --command "exec bash ${self@Q} $1 ${prefix[*]@Q}" /dev/null 0<>keys >screen &
  terminal=$!
}
press() { printf %b "$1" >keys; }
in_foreground() { (($(ps -o tpgid= -p "$1") == $(ps -o pgid= -p "$1"))); }

case $case in
alone) start && send_each to_top && finish ;;
group) start && send_each to_group && finish ;;
pattern) start && send_each by_pattern && finish ;;
each | each-backwards | own-group-each)
  if [[ $case == own-group-each ]]; then start own-group; else start; fi
  mapfile -t all < <(tree "$top" | if [[ $case == each-backwards ]]; then tac; else cat; fi)
  send_each to_all && finish
  ;;
own-group) start own-group && send_each to_group && finish ;;
by-name)
  start
  if ((top == program)); then kill -s USR1 "$top"; else
    # These are the processes of the job that `pkill -f 'warpmeter run'` and `killall` would match.
    for pid in $(tree "$top"); do
      if [[ $(ps -o args= -p "$pid") == *"warpmeter run"* || /proc/$pid/exe -ef /proc/$top/exe ]]; then
        kill -s USR1 "$pid"
      fi
    done
  fi
  finish
  ;;
queued)
  start
  mapfile -t all < <(tree "$top")
  send_signal 35 3 "$top" && until_true has_lines 4
  send_signal 36 3 "${all[@]}" && until_true has_lines 7
  kill -n 37 "$top" "$top" "-$top" && until_true has_lines 10
  finish
  ;;
timeout)
  timeout 100 "${prefix[@]}" signal_log >log &
  await_program
  kill -s ALRM $!
  until_true has_signal 18
  finish
  ;;
slurm)
  srun --quiet "${prefix[@]}" signal_log >log &
  await_program
  job=$(squeue --noheader --format %i)
  scancel --signal USR1 "$job" && until_true has_lines 2
  scancel --signal TERM "$job" && until_true has_lines 3
  finish
  wait $! || true
  ;;
stop)
  set -m
  "${prefix[@]}" sh -c 'echo $$ $PPID; exec sleep 100' >log &
  set +m
  await_program
  for pair in "TSTP $top $top" "TTIN -$top -$top" "STOP $program $program" "STOP -$top $top"; do
    read -r signal stopped continued <<<"$pair"
    kill -s "$signal" -- "$stopped"
    until_true in_state T "$program" && until_true in_state T "$top"
    kill -s CONT -- "$continued"
    until_true in_state S "$program" && until_true not in_state T "$top"
    echo -n "$signal "
  done
  kill -s STOP "$program" && until_true in_state T "$top"
  kill -s KILL "$program" && until_true not kill -0 "$top" 2>/dev/null
  echo KILL
  ;;
keys)
  in_terminal logged-job && await_program
  press '\003' && until_true has_lines 2
  press '\034' && until_true has_lines 3
  press '\032' && until_true has_lines 4
  stty -F "/dev/$(ps -o tty= -p "$top")" columns 33 && until_true has_lines 5
  finish
  ;;
hang-up)
  in_terminal session-leader && await_program
  kill -s KILL "$terminal"
  until_true has_lines 3
  finish
  ;;
job-control | job-control-own-group)
  in_terminal "$case-shell" && await_program
  press 'one\n' && until_true has_lines 2
  press '\032' && until_true has_lines 3
  until_true in_foreground "$program" && until_true not in_state T "$program"
  press 'two\n' && until_true has_lines 4
  press '\004' && wait "$terminal"
  tail -n +2 log | xargs
  ;;

# These run inside the terminal.
logged-job) set -m && "${prefix[@]}" signal_log >log ;;
session-leader) exec "${prefix[@]}" signal_log >log ;;
job-control*-shell)
  set -m +e
  [[ $case == job-control-shell ]] || prefix+=(timeout 100)
  "${prefix[@]}" sh -c 'echo $$ $PPID; exec cat' >>log
  echo "stopped=$?" >>log
  fg
  echo "ended=$?" >>log
  ;;
esac
