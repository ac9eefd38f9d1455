# shellcheck shell=bash
# bash completion for atlas. Names come from a project's files, so nothing here
# evaluates or expands them, as "compgen -W" would.

# Sets words to those of $1, unquoted, and quote to the one that is still open.
_atlas_split() {
	local i char word='' begun=''
	words=() quote=''
	for ((i = 0; i < ${#1}; i++)); do
		char=${1:i:1}
		if [[ $char == "\\" && (-z $quote || ($quote == \" && ${1:i+1:1} == [\$\`\"\\])) ]]; then
			word+=${1:i+1:1} i=$((i + 1))
		elif [[ $char == "$quote" ]]; then
			quote=''
		elif [[ -z $quote && $char == [\'\"] ]]; then
			quote=$char
		elif [[ -z $quote && $char == [[:space:]] ]]; then
			[[ -z $begun ]] || words+=("$word")
			word='' begun=''
			continue
		else
			word+=$char
		fi
		begun=yes
	done
	words+=("$word")
}

# Adds $1 to the replies, fit to stand inside the open quote, if there is one.
_atlas_reply() {
	local i char text=''
	for ((i = 0; i < ${#1}; i++)); do
		char=${1:i:1}
		case $quote$char in
		\'\') text+="'\\''" ;;
		\"!) text+='"\!"' ;;
		\"[\$\`\"\\]) text+=\\$char ;;
		[\'\"]? | [[:alnum:]_./:=@,+-] | [^[:ascii:]]) text+=$char ;;
		*) text+=\\$char ;;
		esac
	done
	# Readline adds the closing quote unless the text ends in one.
	[[ -z $quote || $text != *"$quote" ]] || text+=$quote
	COMPREPLY+=("$text")
}

_atlas() {
	local line=${COMP_LINE:0:COMP_POINT} words quote answer candidate flag=''
	COMPREPLY=()

	_atlas_split "$line"
	local current=${words[-1]}
	[[ $current != --*=* ]] || flag=${current%%=*}=
	mapfile -t answer < <("${words[0]/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
	case ${answer[0]-} in
	files) compopt -o default ;;
	directories) compopt -o dirnames ;;
	esac

	# Readline replaces only $2: what follows a quote, a colon or an equals sign.
	_atlas_split "${line%"$2"}"
	for candidate in "${answer[@]:1}"; do
		candidate=$flag${candidate%%$'\t'*}
		[[ $candidate != "$current"* ]] || _atlas_reply "${candidate:${#words[-1]}}"
	done
}

complete -F _atlas atlas
