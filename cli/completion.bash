# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Completion for rrctl and rrctl-vm. Commands, options and most values come from --help.
# The helpers share the locals of _rrctl.

# _rrctl_offer COMPGEN-ARGUMENT...
_rrctl_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_rrctl_offer_files() {
	compopt -o default 2>/dev/null
}

_rrctl_offer_pids() {
	local pids=(/proc/[0-9]*)

	_rrctl_offer -W "${pids[*]#/proc/}"
}

# Completes the last word of a list with commas.
_rrctl_offer_events() {
	local before=${current%"${current##*,}"} current=${current##*,}

	_rrctl_offer -P "$before" -W 'crash oom request kill failure'
}

# _rrctl_read_help COMMAND...: sets $usage, and $values to what each option takes, if anything.
_rrctl_read_help() {
	local line name names value rest
	local option='^ {2,6}(-[[:alpha:]], )?(--?[[:alpha:]][a-z-]*)(.*)'
	local with_value='^ ([A-Z]+)[. ]|^ ([^ ]+)(  |$)'

	while IFS= read -r line; do
		: "${usage:=$line}"
		[[ $line =~ $option ]] || continue
		names=("${BASH_REMATCH[2]}" ${BASH_REMATCH[1]:+"${BASH_REMATCH[1]%, }"})
		rest=${BASH_REMATCH[3]} value=
		[[ ! $rest =~ $with_value ]] || value=${BASH_REMATCH[1]}${BASH_REMATCH[2]}
		# Formats are listed as "a (the default), b or c".
		[[ $value != FORMAT ]] || value=$(sed -E 's/ FORMAT +| \(.*\)//g; s/, | or /|/g' <<<"$rest")
		[[ ${names[0]} != --output || $value == FOLDER || $value == DIR ]] || value=FILE
		for name in "${names[@]}"; do
			values[$name]+=${values[$name]:+|}$value
		done
	done < <("$@" --help 2>/dev/null)
}

_rrctl_offer_value() {
	case $1 in
	FILE | PLAN | PATH) _rrctl_offer_files ;;
	FOLDER | DIR) compopt -o dirnames 2>/dev/null ;;
	COMMAND | GDB) _rrctl_offer -c ;;
	PID) _rrctl_offer_pids ;;
	WHEN) _rrctl_offer -W 'start end crash' ;;
	EVENTS) _rrctl_offer_events ;;
	*[A-Z]*) ;;
	*) _rrctl_offer -W "${1//|/ }" ;;
	esac
}

# _rrctl_offer_command INDEX: the words from there on are another command's.
_rrctl_offer_command() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif (($1 == COMP_CWORD)) && [[ $current != */* ]]; then
		_rrctl_offer -c
	else
		_rrctl_offer_files
	fi
}

_rrctl_offer_operand() {
	case $usage in
	*'[FILE]'* | *REDACTED) _rrctl_offer_files ;;
	*'[FOLDER]') compopt -o dirnames 2>/dev/null ;;
	*PID*) _rrctl_offer_pids ;;
	*) _rrctl_offer -W "${!values[*]}" ;;
	esac
}

# _rrctl_offer_argument INDEX: options begin there. bash makes three words of --option=value.
_rrctl_offer_argument() {
	local at=$1 word pending='' ended='' wraps=''

	[[ $usage != *'[--] '* ]] || wraps=yes
	for (( ; at < COMP_CWORD; at++)); do
		word=${COMP_WORDS[at]}
		if [[ $word == = ]]; then
			pending=${values[${COMP_WORDS[at - 1]}]:-UNKNOWN}
		elif [[ $pending ]]; then
			pending=
		elif [[ $word == -- ]]; then
			ended=yes
			((++at))
			break
		elif [[ $word == -* ]]; then
			pending=${values[$word]:-}
		elif [[ $wraps ]]; then
			ended=yes
			break
		fi
	done

	if [[ $pending ]]; then
		_rrctl_offer_value "$pending"
	elif [[ ! $ended && ${COMP_WORDS[COMP_CWORD]:-} == = ]]; then
		return
	elif [[ ! $ended && $current == -* ]]; then
		_rrctl_offer -W "${!values[*]}"
	elif [[ $wraps ]]; then
		_rrctl_offer_command "$at"
	else
		_rrctl_offer_operand
	fi
}

_rrctl() {
	local program=${1/#\~\//$HOME/} current=$2 usage=''
	local -A values=()

	COMPREPLY=()
	if [[ $program == *-vm ]]; then
		_rrctl_read_help "$program"
		_rrctl_offer_argument 1
	elif ((COMP_CWORD == 1)) && [[ $current == -* ]]; then
		_rrctl_offer -W '--help --version'
	elif ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]}$COMP_CWORD == help2 ]]; then
		_rrctl_offer -W "$("$program" --help 2>/dev/null | sed -En 's/^  ([a-z]+) .*/\1/p')"
	else
		_rrctl_read_help "$program" "${COMP_WORDS[1]}"
		_rrctl_offer_argument 2
	fi
	return 0
}

complete -F _rrctl rrctl rrctl-vm
