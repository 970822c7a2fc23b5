package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"slipway.dev/slipway/lab/internal/host"
	"slipway.dev/slipway/lab/internal/parts"
)

func validOptions() Options {
	return Options{ControlPlanes: 1, Request: parts.Request{Suites: parts.Suites, Kubernetes: parts.KubernetesVersions[0]}}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestUpRejectsBadOptions(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		"1 to 9 control planes":   func(o *Options) { o.ControlPlanes = 0 },
		"0 to 99 workers":         func(o *Options) { o.Workers = 100 },
		`operating system "sid"`:  func(o *Options) { o.Suites = []string{"trixie", "sid"} },
		`no host "w1"`:            func(o *Options) { o.Servers = []string{"w1"} },
		"no operating system":     func(o *Options) { o.Suites = nil },
		`no Kubernetes "v1.34.3"`: func(o *Options) { o.Kubernetes = "v1.34.3" },
	} {
		options := validOptions()
		spoil(&options)
		if _, err := Up(t.Context(), nil, t.TempDir(), options); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOtherPeoplesFilesAreSafe(t *testing.T) {
	const text = `{"ID": "mine"}`
	for _, name := range ownFiles {
		dir := t.TempDir()
		write(t, filepath.Join(dir, name), text)
		if _, err := Up(t.Context(), nil, dir, validOptions()); !strings.Contains(fmt.Sprint(err), "in the way") {
			t.Errorf("up over %s: %v", name, err)
		}
		if err := Down(t.Context(), dir); (err != nil) != (name == stateFile) {
			t.Errorf("down over %s: %v", name, err)
		}
		if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != text {
			t.Errorf("%s became %q, %v", name, got, err)
		}
	}
}

func TestDownRemovesOnlyTheLabsFiles(t *testing.T) {
	l := &Lab{dir: t.TempDir(), ID: idPrefix + "test", Hosts: []host.Host{{Name: "cp1"}}}
	for _, step := range []func() error{l.save, l.writeFiles} {
		if err := step(); err != nil {
			t.Fatal(err)
		}
	}
	write(t, l.path("notes"), "")
	for range 2 {
		if err := Down(t.Context(), l.dir); err != nil {
			t.Fatal(err)
		}
	}
	if left, err := os.ReadDir(l.dir); len(left) != 1 || left[0].Name() != "notes" {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestMachinesCanBeAppendedToTheClusterFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), clusterFile)
	write(t, path, strings.TrimSpace((&Lab{Request: parts.Request{Kubernetes: "1.33.4"}}).clusterHead())) // as some editors save it
	for n, name := range []string{"cp1", "w2"} {
		h, err := host.New(name, n, parts.Suites)
		if err != nil {
			t.Fatal(err)
		}
		if err := appendLines(path, machineLine(h)); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	type machine struct{ Name, Role, Address string }
	var got struct {
		Kubernetes struct{ Version string }
		Machines   []machine
	}
	if err := yaml.Unmarshal(text, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]machine{{"cp1", "control-plane", "10.77.0.11"}, {"w2", "worker", "10.77.0.22"}}, got.Machines); diff != "" {
		t.Error(diff)
	}
	if got.Kubernetes.Version != "1.33.4" {
		t.Errorf("the version is %q", got.Kubernetes.Version)
	}
}

func TestExecEnv(t *testing.T) {
	for environ, want := range map[string]string{
		"HTTPS_PROXY=x http_proxy=x NO_PROXY=x GOPROXY=off": "GOPROXY=off KUBECONFIG=/lab",
		"KUBECONFIG=/mine": "KUBECONFIG=/mine",
		"KUBECONFIG=":      "KUBECONFIG=/lab",
	} {
		if got := strings.Join(execEnv(strings.Fields(environ), "/lab"), " "); got != want {
			t.Errorf("%q became %q, want %q", environ, got, want)
		}
	}
}
