//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var someFlags = table{"config": {}, "disable": {}, "tls-san": {}, "token": {env: "K3S_TOKEN"}, "write-kubeconfig-mode": {}, "debug": {kind: "bool"}}

func configFile(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		if err := write(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return "--config=" + filepath.Join(dir, "config.yaml")
}

func TestConfigIsReadAsK3sReadsIt(t *testing.T) {
	t.Setenv("K3S_TOKEN", "from-env")
	file := configFile(t, map[string]string{
		"config.yaml":          "disable: [servicelb]\ntls-san: [a]\nwrite-kubeconfig-mode: 0644\ndebug: no\ntsl-san: x",
		"config.yaml.d/1.yml":  "disable: traefik\ntls-san+: b,c",
		"config.yaml.d/2.conf": "tls-san: ignored",
	})
	c, warnings, err := readConfig("server", []string{file, "--tls-san", "d"}, someFlags)
	if err != nil {
		t.Fatal(err)
	}
	delete(c, "config")
	want := config{"disable": {"traefik"}, "tls-san": {"a", "b,c", "d"}, "write-kubeconfig-mode": {"420"}, "debug": {"false"}, "token": {"from-env"}}
	if diff := cmp.Diff(want, c); diff != "" {
		t.Error(diff)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "--tsl-san") {
		t.Errorf("the warnings are %q", warnings)
	}
	if _, _, err := readConfig("agent", []string{file}, someFlags); err == nil || !strings.Contains(err.Error(), "not defined: -tsl-san") {
		t.Errorf("an agent's unknown key gave %v", err)
	}
}

func TestMistakesInRegistriesAreFatal(t *testing.T) {
	for text, want := range map[string]string{
		`mirrors: {"*": {endpoint: [mirror.test], rewrite: {"^a/(.*)": b/$1}}}`: "",
		`mirrors: {a.test: {endpoints: [mirror.test]}}`:                         "endpoints",
		`mirrors: {a.test: {rewrite: {"(": b}}}`:                                "regexp",
		`configs: {"https://a.test": {auth: {username: u}}}`:                    "not a host",
		`configs: {a.test: {tls: {ca_file: /nowhere/ca.pem}}}`:                  "no such file",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(dir+"/registries.yaml", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		h := &host{config: config{"data-dir": {dir}, "private-registry": {dir + "/registries.yaml"}}}
		if err := h.loadRegistries(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
