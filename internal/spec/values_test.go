package spec

import (
	"cmp"
	"encoding"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type textValue interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

func TestCanonicalText(t *testing.T) {
	for _, c := range []struct {
		v        textValue
		in, want string
	}{
		{new(Version), "v1.34.3", "1.34.3"},
		{new(Version), "1.35.0-rc.1+k3s1", "1.35.0-rc.1+k3s1"},
		{new(Host), "2001:DB8:0::1/64", "2001:db8::1/64"},
		{new(Host), "192.0.2.7/255.255.255.0", "192.0.2.7/24"},
		{new(Host), "CP1.Example.com.", "cp1.example.com"},
		{new(Duration), "90s", "1m30s"},
		{new(Duration), "60m", "1h"},
		{new(Mode), "644", "0644"},
		{new(Mode), "0644", "0644"},
		{new(Mode), "0o644", "0644"},
		{new(Mode), "4755", "4755"},
		{new(Taint), "a=:NoExecute", "a:NoExecute"},
		{new(Taint), "example.com/a=b:NoSchedule", "example.com/a=b:NoSchedule"},
	} {
		if err := c.v.UnmarshalText([]byte(c.in)); err != nil {
			t.Fatal(err)
		}
		same(t, `"`+c.want+`"`, asJSON(t, c.v))
	}
}

func TestRefusedText(t *testing.T) {
	for _, c := range []struct {
		v        textValue
		in, want string
	}{
		{new(Version), "latest", "three numbers"},
		{new(Version), "1.034.3", "three numbers"},
		{new(Host), "fe80::1%eth0", "zone"},
		{new(Host), "[2001:db8::1]:22", `write "2001:db8::1"`},
		{new(Host), "[2001:db8::1]", "brackets"},
		{new(Host), "https://api.example.com:6443", `"api.example.com"`},
		{new(Host), "root@192.0.2.1", "ssh.user"},
		{new(Host), "192.0.2.256", "not an IP address"},
		{new(Host), "192.0.2", "not an IP address"},
		{new(Host), "192.000.002.100/24", `write "192.0.2.100"`},
		{new(Host), "192.0.2.1/255.0.255.0", "from 0 to 32"},
		{new(Host), "::ffff:192.0.2.1", `write "192.0.2.1"`},
		{new(Duration), "0s", "more than zero"},
		{new(Duration), "1d", "length of time"},
		{new(Mode), "0648", "octal"},
		{new(Mode), "17777", "octal"},
		{new(Mode), "0", "nobody"},
		{new(Taint), "a=b", "needs an effect"},
	} {
		if err := c.v.UnmarshalText([]byte(c.in)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %s", c.in, err, c.want)
		}
	}
}

func TestVersionOrder(t *testing.T) {
	var versions []Version
	for s := range strings.FieldsSeq("1.9.9 1.10.0-beta.1 1.10.0-rc.2 1.10.0-rc.10 1.10.0 1.10.0+k3s2 1.10.0+k3s10 1.10.1 2.0.0") {
		v, err := ParseVersion(s)
		if err != nil {
			t.Fatal(err)
		}
		versions = append(versions, v)
	}
	for i, a := range versions {
		for j, b := range versions {
			if got := a.Compare(b); got != cmp.Compare(i, j) {
				t.Errorf("%s against %s gives %d", a, b, got)
			}
		}
	}
}

func TestSecretValues(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(path, []byte(" a\n\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SLIPWAY_TEST_SECRET", "b\n")
	for written, want := range map[string]string{
		"0123": "0123", "yes": "yes", "1e3": "1e3", `" a "`: " a ", `""`: "", `"null"`: "null",
		"{env: SLIPWAY_TEST_SECRET}": "b\n", "{file: " + path + "}": " a\n",
	} {
		s := mustParse(t, file("ssh: {password: "+written+"}")).Machines[0].SSH.Password
		if got, err := s.Value(); got != want || err != nil || s.IsZero() {
			t.Errorf("%s gives %q, %v", written, got, err)
		}
	}
	if got, err := (Secret{file: Path(path)}).Bytes(); string(got) != " a\n\r\n" || err != nil {
		t.Errorf("Bytes gives %q, %v", got, err)
	}
	_, err := mustParse(t, file("ssh: {password: {env: SLIPWAY_TEST_UNSET}}")).SSH.Password.Value()
	same(t, "the environment variable SLIPWAY_TEST_UNSET is not set", fmt.Sprint(err))
}

func TestSecretsNeverPrint(t *testing.T) {
	c := mustParse(t, file("ssh: {password: "+password+"}"))
	shown := asJSON(t, c)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
		shown += fmt.Sprintf(verb, c) + fmt.Sprintf(verb, struct{ unexported SSH }{c.SSH})
	}
	if strings.Contains(shown, password) {
		t.Error(shown)
	}
}
