package remote

import (
	"fmt"
	"strings"
)

// The two scripts speak to Launch in lines that start with a random mark, which
// sets them apart from whatever login scripts print:
//
//	< MARK system OS MACHINE BITS
//	< MARK root [SHA256 of the installed program]
//	> installed | upload SIZE SHA256, and the bytes
//	< MARK ready
//
// "MARK failed REASON" may replace any line. Launch sends nothing unasked, so
// neither sudo, read nor head can swallow bytes that are meant for the program.
//
// Their lines are joined with blanks, as csh allows no newline in quotes.

// enterScript becomes root. Its arguments are the mark, and those for sh -c.
const enterScript = `
m=$1; shift;
trap "" HUP;
LC_ALL=C; export LC_ALL;
echo "$m system $(uname -s) $(uname -m) $(getconf LONG_BIT 2>/dev/null)";
[ "$(id -u)" = 0 ] && exec /bin/sh -c "$@";
command -v sudo >/dev/null || { echo "$m failed sudo is not installed; install it, or log in as root"; exit 1; };
exec sudo -S -p "$m-password" -- /bin/sh -c "$@"
`

// startScript runs as root. Its arguments are the mark, the installed program's
// path, the folders to try for an upload, and the program's arguments.
//
// Running the new, empty file tests the folder for noexec. The file loses its
// name before the first byte is read, so nothing stays however the script ends.
const startScript = `
m=$1; p=$2; dirs=$3; shift 3;
trap "" HUP;
fail() { echo "$m failed $*"; exit 1; };
for c in sha256sum mktemp head; do command -v $c >/dev/null || fail "$c is not installed"; done;
s=; [ -f "$p" ] && [ -x "$p" ] && s=$(sha256sum <"$p");
echo "$m root ${s%% *}";
read -r how n want || exit 1;
if [ "$how" = upload ]; then
	p=;
	for d in $dirs; do
		room=$(stat -f -c "%a*%S" "$d" 2>/dev/null) && [ $(($room)) -lt "$n" ] && continue;
		f=$(mktemp "$d/.slipway.XXXXXX" 2>/dev/null) || continue;
		chmod 700 "$f" && "$f" 2>/dev/null && exec 3>"$f" 4<"$f" && p=/proc/self/fd/4;
		rm -f "$f";
		[ -n "$p" ] && break;
	done;
	[ -n "$p" ] || fail "no folder has room for the program and allows running it; tried $dirs";
	head -c "$n" >&3 || fail "could not store the program in $d";
	exec 3>&-;
	s=$(sha256sum <"$p");
	[ "${s%% *}" = "$want" ] || fail "the upload arrived with SHA-256 ${s%% *}, not $want";
fi;
echo "$m ready";
exec "$p" "$@"
`

// uploadDirs ends with folders that hardened systems don't mount noexec.
const uploadDirs = "/tmp /run /var/tmp /dev/shm /var/lib /usr/local/bin /root"

// launchCommand returns the line for the user's login shell.
func launchCommand(mark, dirs string, p Program) (string, error) {
	oneLine := func(script string) string { return strings.Join(strings.Fields(script), " ") }
	words := append([]string{oneLine(enterScript), "slipway", mark, oneLine(startScript), "slipway", mark, p.Installed, dirs}, p.Args...)
	for i, word := range words {
		if strings.ContainsAny(word, "\n\x00") {
			return "", fmt.Errorf("the argument %q has a line break or a NUL, which not every login shell can pass on", word)
		}
		words[i] = quote(word)
	}
	return "exec /bin/sh -c " + strings.Join(words, " "), nil
}

// quote works in sh, csh and fish alike. Inside single quotes csh still acts on
// ! and fish on \, so those are escaped outside them.
func quote(word string) string {
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`, `!`, `'\!'`).Replace(word) + "'"
}
