# shellcheck shell=bash
# What the node image and the guest share: a cache, and Debian's packages. It is sourced.

cache=${EVICTCHECK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/evictcheck}/kind
mkdir -p "$cache"

say() { printf '[%3dm%02ds] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*" >&2; }
die() { echo "$*" >&2 && exit 1; }
digest() { git hash-object --stdin | cut -c -12; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# install_packages PACKAGE... installs those that this machine lacks.
install_packages() {
	command -v apt-get >/dev/null || die "This needs Debian or Ubuntu, for $*."
	[[ $(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>&1 | sort -u) == installed ]] && return
	say "installing $*"
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@" >/dev/null
}

# debian_root FOLDER PACKAGES makes a root file system, from DEBIAN_MIRROR or else from where this machine gets bookworm.
debian_root() {
	install_packages debootstrap debian-archive-keyring
	local own
	own=$(apt-get indextargets --format '$(REPO_URI)' 'Created-By: Packages' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
	as_root rm -rf --one-file-system "$1"
	as_root debootstrap --variant=minbase --include="$2" bookworm "$1" "${DEBIAN_MIRROR:-${own:-https://deb.debian.org/debian}}" >"$1.log" 2>&1 ||
		die "debootstrap failed: $(tail -n 5 "$1.log")"
	as_root find "$1/var/cache/apt" "$1/var/lib/apt/lists" -type f -delete
	rm "$1.log"
}
