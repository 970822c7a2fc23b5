package remote

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestConfigAgreesWithSSH(t *testing.T) {
	program := needProgram(t, "ssh")
	dir := t.TempDir()
	write(t, filepath.Join(dir, "conf.d", "b"), "Host inc*", "Port 2002", "User second")
	write(t, filepath.Join(dir, "conf.d", "a"), "Host included", "Port 2001")
	write(t, filepath.Join(dir, "conf.d", ".a.swp"), "Port 1")
	write(t, filepath.Join(dir, "only"), "User conditional")
	config := write(t, filepath.Join(dir, "config"), strings.ReplaceAll(`
Include DIR/conf.d/* DIR/absent
IdentityFile /keys/all
Host cond
  Include DIR/only
Host	web?	!web9 # a comment
  hostname=%h.Example.test
  PORT = 2200
  IdentityFile "/keys/with space"
  IdentitiesOnly yes
Host db
  HostName 127.0.0.5
  User "db admin"
  ProxyCommand nc -x "a b" %h %p
  ProxyJump ignored
  HostKeyAlias database
Match host 127.0.0.* user "db admin"
  Port 2300
Match originalhost web2,other !user nobody
  User matched
Match exec "test %h = run"
  User ran
Match final host *.example.test
  ProxyJump last@gate:2222
Host web1.example.test
  IdentityFile /keys/final
Match all
  IdentityFile /keys/all
  User fallback
`, "DIR", dir))

	for _, host := range []string{"web1", "web2", "web9", "db", "included", "incidental", "cond", "run", "other", "plain"} {
		t.Run(host, func(t *testing.T) {
			s := must(new(Dialer).lookUp(t.Context(), Target{Host: host, Config: config}))
			got := map[string][]string{"hostname": {s.hostName()}, "port": {s.port()}, "user": {s.user()}}
			want := map[string][]string{}
			for _, keyword := range []string{"identityfile", "proxyjump", "proxycommand", "hostkeyalias"} {
				got[keyword], want[keyword] = s.values[keyword], nil
			}
			for line := range strings.Lines(string(must(exec.Command(program, "-G", "-F", config, host).Output()))) {
				keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
				if _, compared := got[keyword]; compared {
					want[keyword] = append(want[keyword], value)
				}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("-ssh +ours:\n%s", diff)
			}
		})
	}
}

func TestRoutes(t *testing.T) {
	home := newHome(t)
	write(t, filepath.Join(home, "more"), "Host gate", "User keeper", "ProxyJump outer")
	config := tempFile(t, "Include more", "Match version 1 sessiontype shell", "Port 1",
		"Host inner", "Port 2200", "ProxyJump gate", "Host *", "User ada", "SendEnv it's-not-ours")
	for _, tc := range []struct {
		target Target
		want   string
	}{
		{Target{Host: "inner"}, "[ada@outer keeper@gate ada@inner:2200]"},
		{Target{Host: "inner", User: "bo", Port: 22, Jump: "none"}, "[bo@inner]"},
		{Target{Host: "x", Jump: "a@b@one:1,ssh://c%40d@[::1]:2,gate"}, "[a@b@one:1 c@d@[::1]:2 keeper@gate ada@x]"},
	} {
		tc.target.Config = config
		if got := fmt.Sprint(must(new(Dialer).route(t.Context(), tc.target, 0))); got != tc.want {
			t.Errorf("route = %s, want %s", got, tc.want)
		}
	}
}

func TestPathsExpand(t *testing.T) {
	home := newHome(t)
	t.Setenv("KEYS", "/vault")
	config := tempFile(t, "HostName real", "IdentityFile ~/.ssh/%n-%h-%r-%p-%%", "IdentityFile ${KEYS}/a", "IdentityFile %d/.ssh/b")
	s := must(new(Dialer).lookUp(t.Context(), Target{Host: "alias", User: "ada", Config: config}))
	if diff := cmp.Diff([]string{home + "/alias-real-ada-22-%", "/vault/a", home + "/b"}, s.paths("identityfile")); diff != "" {
		t.Error(diff)
	}
}

func TestBadTargets(t *testing.T) {
	circle := filepath.Join(t.TempDir(), "circle")
	write(t, circle, "Include "+circle)
	for want, target := range map[string]Target{
		"no SSH host":                {Config: "none"},
		"not a valid SSH host":       {Host: "a;b"},
		"not a valid SSH user":       {Host: "127.0.0.1", User: "-x"},
		"read ssh config":            {Host: "127.0.0.1", Config: "/nonexistent/config"},
		"file:2: a quote":            {Host: "127.0.0.1", Config: tempFile(t, "", `User "ada`)},
		"file:1: User needs a value": {Host: "127.0.0.1", Config: tempFile(t, "User")},
		`port "ssh2"`:                {Host: "127.0.0.1", Config: tempFile(t, "Port ssh2")},
		"include each other":         {Host: "127.0.0.1", Config: circle},
		"jump hosts form a circle":   {Host: "127.0.0.1", Config: tempFile(t, "ProxyJump 127.0.0.2")},
		`port "0"`:                   {Host: "127.0.0.1", Config: "none", Jump: "127.0.0.1:0"},
		"host name is missing":       {Host: "127.0.0.1", Config: "none", Jump: "127.0.0.1,"},
		"cannot hold a password":     {Host: "127.0.0.1", Config: "none", Jump: "a:b@127.0.0.1"},
		"ssh.hostKey is neither":     {Host: "127.0.0.1", Config: "none", HostKey: "SHA256:short"},
		"ssh.key: open":              {Host: "127.0.0.1", Config: "none", Key: "/nonexistent/key"},
		"is not a private key":       {Host: "127.0.0.1", Config: "none", Key: tempFile(t, "text")},
	} {
		if want != `port "ssh2"` {
			target.Port = listen(t, nil).port // nothing may get as far as connecting
		}
		_, err := dial(t, new(Dialer), target)
		wantError(t, err, want)
	}
}

func TestPatternsMatchAsRegexpsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[ab*?\[]{0,6}`).Draw(t, "pattern")
		name := rapid.StringMatching(`[ab\[]{0,6}`).Draw(t, "name")
		re := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".", "[", `\[`).Replace(pattern) + "$")
		if got := matchPattern(pattern, name); got != re.MatchString(name) {
			t.Fatalf("matchPattern(%q, %q) = %v", pattern, name, got)
		}
	})
}
