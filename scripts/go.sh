# shellcheck shell=bash
# Sourced from the checkout's root by scripts that need Go. install_go gets it if it is missing.

cache=${SLIPWAY_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/slipway-lab}
go_wanted=$(sed -n 's/^go //p' lab/internal/parts/_source/programs/pinned.mod)

# sudo drops the usual place of Go from PATH.
PATH=$cache/go/bin:$PATH:/usr/local/go/bin

have() { command -v "$1" >/dev/null; }
at_least() { printf '%s\n' "$2" "$1" | sort -V -C; }

# go_at_least reports whether the Go on PATH is of a version or later.
go_at_least() {
	have go && at_least "$(cd / && GOTOOLCHAIN=local go version | sed 's/^go version go//; s/ .*//')" "$1"
}

go_archive() {
	local arch=amd64
	[[ $(uname -m) == x86_64 ]] || arch=arm64
	echo "https://dl.google.com/go/go$go_wanted.linux-$arch.tar.gz"
}

# Go 1.21 and later fetch a newer toolchain themselves, and verify it as they do modules.
install_go() {
	if ! go_at_least 1.21; then
		echo "Installing Go in $cache/go"
		mkdir -p "$cache"
		rm -rf "$cache/go" "$cache/go.new"
		if have micromamba; then
			micromamba create --yes --quiet --override-channels -c conda-forge --prefix "$cache/go" 'go-nocgo>=1.21'
		else
			mkdir "$cache/go.new"
			curl -fL --progress-bar -o "$cache/go.new/go.tar.gz" "$(go_archive)"
			echo "$(curl -fsSL "$(go_archive).sha256")  $cache/go.new/go.tar.gz" | sha256sum --check --quiet
			tar -C "$cache/go.new" -xzf "$cache/go.new/go.tar.gz"
			mv "$cache/go.new/go" "$cache/go"
			rm -r "$cache/go.new"
		fi
		hash -r
	fi
	go_at_least "$go_wanted" || export GOTOOLCHAIN=go$go_wanted+auto
}
