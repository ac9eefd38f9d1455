# shellcheck shell=bash
# Sourced by the scripts in contrib/: installs packages and builds atlas.
# It changes to the top of the source tree.

set -euo pipefail

script=$(realpath -- "$0")
script_args=("$@")
cd -- "$(dirname -- "$(realpath -- "${BASH_SOURCE[0]}")")/../.."
top=$PWD
jobs=$(nproc)

# Debian package names. With :COMMAND, that command from any source will do.
build_packages=(
	autoconf:autoreconf automake:automake bubblewrap:bwrap gcc:cc make:make
	pkg-config:pkg-config python3:python3
	libc6-dev libcurl4-openssl-dev libevent-dev libjansson-dev
	libncurses-dev libpcre2-dev libseccomp-dev libssl-dev libyaml-dev
)
# shellcheck disable=SC2034 # for the scripts that build the .deb
deb_packages=(build-essential debhelper fakeroot libcmocka-dev)

say() {
	printf '==> %s\n' "$*"
}

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) || { printf '%s\n' "$output" >&2; return 1; }
}

has_command() {
	PATH=$PATH:/usr/sbin:/sbin command -v "$1" >/dev/null
}

is_installed() {
	if [[ $1 == *:* ]] && has_command "${1#*:}"; then
		return
	elif [[ $1 == python3-venv ]] && python3 -c 'import ensurepip' 2>/dev/null; then
		return
	fi
	[[ $(dpkg-query -Wf '${db:Status-Status}\n' "${1%:*}" 2>/dev/null) =~ (^|[^-])installed ]]
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif has_command sudo; then
		sudo "$@"
	else
		die "there is no sudo; as root, run: $*"
	fi
}

apt_get() {
	quietly as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get -y -o DPkg::Lock::Timeout=120 "$@"
}

# Installs whichever of the build packages and its arguments are missing.
install_packages() {
	local package missing=()
	for package in "${build_packages[@]}" "$@"; do
		is_installed "$package" || missing+=("${package%:*}")
	done
	if ((${#missing[@]} == 0)); then
		return
	elif ! has_command apt-get; then
		say "No apt here. If a step fails, install your system's: ${missing[*]}"
		return
	fi
	say "Installing ${missing[*]}"
	# One broken source of the user's need not stop us.
	apt_get update 2>/dev/null || true
	apt_get install --no-install-recommends "${missing[@]}"
}

# install_node_modules DIR, from its lock file, unless that is done.
install_node_modules() {
	cmp -s "$1/package-lock.json" "$1/node_modules/.installed" ||
		{ (cd "$1" && quietly npm ci --no-audit --no-fund) &&
			cp "$1/package-lock.json" "$1/node_modules/.installed"; }
}

# Under sudo, starts the script again as the user who owns the source tree, so
# that root builds nothing and leaves no files in it.
leave_sudo() {
	if ((EUID == 0 && ${SUDO_UID:-0} != 0)) && [[ $(stat -c %u .) == "$SUDO_UID" ]]; then
		exec sudo -H -u "#$SUDO_UID" -- "$script" "${script_args[@]}"
	fi
}

# configure_in DIR [OPTION...], unless that is done: make keeps it up to date.
configure_in() {
	local dir=$1
	shift
	[[ -x configure && -f Makefile.in ]] || quietly autoreconf -i || return
	mkdir -p "$dir"
	# A relative path, because configure refuses one with a space or a quote.
	[[ -f $dir/Makefile ]] ||
		(cd "$dir" && quietly "$(realpath --relative-to=. "$top")/configure" "$@")
}

make_in() {
	make -s --no-print-directory -j "$jobs" -C "$@"
}
