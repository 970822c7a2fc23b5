package remote

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// askingSudo prompts in the given printf format, and takes only "right".
func askingSudo(format string) string {
	return `case "$*" in *right*) exit 9;; esac
for try in 1 2 3; do
	printf '` + format + `' "$3" >&2
	read -r password || exit 1
	[ "$password" = right ] && { shift 4; exec "$@"; }
	echo "Sorry, try again." >&2
done
echo "sudo: 3 incorrect password attempts" >&2; exit 1`
}

func TestSudo(t *testing.T) {
	unneeded := func() (string, error) { return "", errors.New("was read without need") }
	classic := askingSudo("%s")
	for name, tc := range map[string]struct {
		sudo         string
		login, given func() (string, error)
		typed        []string
		want         string
	}{
		"no password":       {sudo: freeSudo, given: unneeded},
		"given":             {sudo: classic, given: secret("right"), login: unneeded},
		"sudo-rs":           {sudo: askingSudo("[sudo: %s] Password: "), given: secret("right")},
		"login password":    {sudo: classic, login: secret("right")},
		"login, then typed": {sudo: classic, login: secret("hunter2"), typed: []string{"typo", "right"}},
		"typed wrong":       {sudo: classic, typed: []string{"hunter2", "typo", "typo"}, want: "sudo refused the password"},
		"given wrong":       {sudo: classic, given: secret("hunter2"), want: "sudo refused the password"},
		"not given":         {sudo: classic, want: "set ssh.sudoPassword"},
		"two lines":         {sudo: classic, given: secret("hunter2\nx"), want: "line break"},
		"not in sudoers":    {sudo: `printf %s "$3" >&2; read -r p; echo "$p ada is not in the sudoers file." >&2`, given: secret("hunter2"), want: "sudoers does not let"},
		"one command only":  {sudo: `shift 4; echo "Sorry, user ada is not allowed to execute '$*' as root." >&2`, want: "sudoers does not let"},
		"requiretty":        {sudo: `echo "sudo: sorry, you must have a tty to run sudo" >&2`, want: "requiretty"},
		"unknown question":  {sudo: `printf "Touch your key" >&2; read -r p`, want: "waiting for input: Touch your key"},
	} {
		t.Run(name, func(t *testing.T) {
			s := startMachine(t, "/bin/sh", 1000)
			s.install(t, "sudo", tc.sudo)
			target := s.target()
			target.Password, target.SudoPassword = tc.login, tc.given
			d, user := trusting(), &typist{t: t, answers: tc.typed}
			if tc.typed != nil {
				d.Prompter = user
			}
			conn := mustDial(t, d, target)
			if name == "unknown question" {
				d.Timeout = 250 * time.Millisecond
			}
			stream, err := conn.Launch(t.Context(), installed("echo"))
			if tc.want == "" {
				check(t, err)
				wantEcho(t, stream)
				_, err = mustDial(t, d, target).Launch(t.Context(), installed("echo"))
				check(t, err)
			} else if wantError(t, err, tc.want); strings.Contains(err.Error(), "hunter2") || len(err.Error()) > 300 {
				t.Errorf("the error says too much: %v", err)
			}
			user.wantAsked(len(tc.typed))
		})
	}
}

func TestTypedLoginPasswordServesSudo(t *testing.T) {
	needLinux(t)
	s := startServer(t, passwordLogin("right"), "/bin/sh")
	s.install(t, "id", "echo 1000")
	s.install(t, "sudo", askingSudo("%s"))
	user := &typist{t: t, answers: []string{"right"}}
	_, err := mustDial(t, &Dialer{AcceptNewKeys: true, Prompter: user}, s.target()).Launch(t.Context(), installed("echo"))
	check(t, err)
	user.wantAsked(1)
}

func TestNoSudo(t *testing.T) {
	s := startMachine(t, "/bin/sh", 1000)
	check(t, os.Remove(filepath.Join(s.bin, "sudo")))
	check(t, os.Symlink(must(exec.LookPath("uname")), filepath.Join(s.bin, "uname")))
	t.Setenv("PATH", s.bin)
	_, err := mustDial(t, trusting(), s.target()).Launch(t.Context(), installed("echo"))
	wantError(t, err, "sudo is not installed")
}

func TestPromptSplitAcrossPackets(t *testing.T) {
	w := &promptWatcher{out: io.Discard, marker: []byte("MARK"), prompts: make(chan struct{}, 9)}
	for _, b := range []byte("lecture MAR [sudo: MARK] sorry MARK") {
		must(w.Write([]byte{b}))
	}
	if len(w.prompts) != 2 {
		t.Errorf("saw %d prompts, want 2", len(w.prompts))
	}
}
