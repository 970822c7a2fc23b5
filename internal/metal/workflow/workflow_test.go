package workflow

import (
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
)

var imageSum = fmt.Sprintf("%x", sha256.Sum256([]byte("image")))

func machine() Machine {
	return Machine{
		Name: "w1", Arch: "amd64", MAC: mac.MustParse("52:54:00:aa:00:01"),
		Address: netip.MustParsePrefix("192.0.2.21/26"), Gateway: netip.MustParseAddr("192.0.2.1"),
		Nameservers: []netip.Addr{netip.MustParseAddr("192.0.2.2"), netip.MustParseAddr("192.0.2.3")},
		NTP:         []string{"time.test"}, SSHKeys: []string{"ssh-ed25519 AAAA"},
		Labels: map[string]string{"rack": "r1"}, Values: map[string]string{"site": "north"},
		Disk:  wire.Disk{Device: "/dev/nvme0n1", Paths: []string{"/dev/disk/by-id/nvme-S4E"}},
		Image: artifact.Source{URL: "https://files.test/os.qcow2", SHA256: imageSum, Username: "me", Password: "secret", CA: []byte("ca")},
	}
}

func mustRender(t *testing.T, text string, m Machine) *Workflow {
	t.Helper()
	w, err := Render("w.yaml", []byte(text), m)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// wantProblems wants a line of the error for each of parts.
func wantProblems(t *testing.T, text string, m Machine, parts ...string) {
	t.Helper()
	w, err := Render("w.yaml", []byte(text), m)
	if err == nil || w != nil {
		t.Errorf("no error for %s; want %q", text, parts)
		return
	}
	wantLines(t, strings.Split(err.Error(), "\n"), parts...)
}

func wantLines(t *testing.T, lines []string, parts ...string) {
	t.Helper()
	ok := len(lines) == len(parts)
	for i, line := range lines {
		ok = ok && strings.HasPrefix(line, "w.yaml:") && strings.Contains(line, parts[i]) && !strings.Contains(line, "secret")
	}
	if !ok {
		t.Errorf("got\n%s\nwant %q", strings.Join(lines, "\n"), parts)
	}
}

func indent(text string, by int) string {
	margin := strings.Repeat(" ", by)
	return margin + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+margin) + "\n"
}

// templateObject puts text at line 6.
func templateObject(text string) string {
	return "apiVersion: tinkerbell.org/v1alpha1\nkind: Template\nmetadata: {name: os}\nspec:\n  data: |\n" + indent(text, 4)
}

// templateConfig puts text at line 6.
func templateConfig(text string) string {
	return "apiVersion: anywhere.eks.amazonaws.com/v1alpha1\nkind: TinkerbellTemplateConfig\nmetadata: {name: eks}\nspec:\n  template:\n" + indent(text, 4)
}

func fullText(t testing.TB) string {
	text, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryFormGivesTheSameWorkflow(t *testing.T) {
	want := &Workflow{
		Timeout: 30 * time.Minute,
		Actions: []Action{
			{
				wire.Action{Name: "image", Timeout: 10 * time.Minute, Image: &wire.Blob{}},
				&artifact.Source{URL: "oci://registry.test/os/debian@sha256:" + imageSum, Username: "robot", Password: "secret", Arch: "amd64"},
			},
			{
				wire.Action{Name: "tools", Partition: 1, FSType: "ext4", Archive: &wire.Archive{Path: "/opt"}},
				&artifact.Source{URL: "https://files.test/tools.tgz", SHA512: fmt.Sprintf("%x", sha512.Sum512([]byte("tools"))), Arch: "amd64"},
			},
			{Action: wire.Action{Name: "greeting", Timeout: 90 * time.Second, Partition: 1, FSType: "ext4", Write: &wire.File{
				Path: "/etc/motd", Content: []byte("Grüße from w1\nin north\n"), Mode: 0o640, DirMode: 0o2775, UID: 1000, GID: 10,
			}}},
			{Action: wire.Action{Name: "packages", Partition: 12, FSType: "xfs", Exec: &wire.Exec{
				Commands:   [][]string{{"/bin/sh", "-c", "apt-get update && apt-get install -y nginx=$VERSION"}},
				Env:        []string{"BLOCK_DEVICE=/dev/nvme0n1p12", "CHROOT=y", "DEFAULT_INTERPRETER=/bin/sh -c", "FS_TYPE=xfs", "UPDATE_RESOLV_CONF=true", "VERSION=1.20"},
				ResolvConf: true,
			}}},
		},
		Leave: wire.Leave{Delay: 5 * time.Second, Kexec: &wire.Kexec{
			Partition: 1, FSType: "ext4", Kernel: "/boot/vmlinuz", Initrd: "/boot/initrd.img", Cmdline: "root=LABEL=root ro",
		}},
	}
	text := fullText(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(templateObject(text))
	if err != nil {
		t.Fatal(err)
	}
	quoted := strings.NewReplacer("DISK: {{", "DISK: '{{", "DEVICE: {{", "DEVICE: '{{", "0 }}", "0 }}'", "1 }}\n", "1 }}'\n", "2 }}", "2 }}' # {{ .comment }}").Replace(text)
	for form, text := range map[string]string{
		"bare":                     text,
		"between markers":          "---\n# ours\n" + text + "---\n",
		"from Windows":             "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"Template":                 templateObject(text),
		"Template in UTF-16":       utf16,
		"Template among others":    "---\nkind: Hardware\nspec: {disks: []}\n---\n" + templateObject(text) + "---\n",
		"Template in a JSON list":  `{"kind": "List", "items": [{"kind": "Template", "spec": {"data": ` + strconv.Quote(text) + `}}]}`,
		"TinkerbellTemplateConfig": templateConfig(quoted),
	} {
		t.Run(form, func(t *testing.T) {
			if diff := cmp.Diff(want, mustRender(t, text, machine())); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFilesThatAreNoWorkflow(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "holds no workflow",
		"name: x":                        "no action",
		"name: x\n---\nname: y":          "2 YAML documents",
		"kind: Hardware":                 "holds Hardware, but no Template",
		"kind: Template\nspec: {}":       "spec.data",
		"spec: {data: x}":                "an object with no kind",
		"name: x\n# Gr\xfc\xdfe":         "w.yaml:2: this is not UTF-8",
		"name: x\ntasks: secret":         "w.yaml:2: found a single value where a list should be",
		"name: x\nname: y":               `w.yaml:2: mapping key "name" already defined`,
		"<html>":                         "where `name: value` pairs should be",
		`{{ repeat 300000 "#" }}`:        "more than 256 KiB",
		"{{ range 1000000 }}#{{end}}":    "more than 256 KiB",
		"kind: TinkerbellTemplateConfig": "spec.template",
		templateObject("a") + "---\n" + templateConfig("a"): "2 templates (os, eks)",
	} {
		wantProblems(t, text, machine(), want)
	}
}

func TestSlipsAreNamed(t *testing.T) {
	wantProblems(t, "kind: Template\n\tspec: x", machine(), "w.yaml:2: ", "w.yaml:2: this line is indented with a tab")
	wantProblems(t, "```yaml\nname: x\n```", machine(), "character", "w.yaml:1: this Markdown fence")
	wantProblems(t, templateObject("name:\u00a0x\nid: y"), machine(), "w.yaml:7: ", "w.yaml:6: this line has a no-break space")
}

func sample(t *testing.T, name string) string {
	text, err := os.ReadFile("../../../../shared/data/" + name)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the sample files in ../shared/data are absent")
	} else if err != nil {
		t.Fatal(err)
	}
	// The samples' own tools fill these in.
	return strings.NewReplacer("__OS_IMAGE__", machine().Image.URL, "$TINKERBELL_HOST_IP", "files.test").Replace(string(text))
}

// outline gives each action's kind and partition, and how the installer ends.
func outline(w *Workflow) string {
	var words []string
	for _, a := range w.Actions {
		kind := "image"
		if a.Write != nil {
			kind = "write"
		} else if a.Exec != nil {
			kind = "exec"
		}
		words = append(words, fmt.Sprint(kind, a.Partition))
	}
	if w.Leave.Kexec != nil {
		return fmt.Sprint(strings.Join(words, " "), " kexec", w.Leave.Kexec.Partition)
	}
	return strings.Join(words, " ") + " reboot"
}

func TestUpstreamSamples(t *testing.T) {
	for _, c := range []struct{ file, arch, want string }{
		{"tinkerbell/playground-template.yaml", "amd64", "image0 exec1 exec1 exec1 exec1 exec1 write1 kexec1"},
		{"tinkerbell/playground-template.yaml", "arm64", "image0 exec1 exec1 exec1 exec1 exec1 write1 reboot"},
		{"eks-anywhere/eksa-templateconfig-cexec.yaml", "amd64", "image0 write2 write2 exec2 write2 write2 reboot"},
		{"eks-anywhere/eksa-cluster-node-groups.yaml", "amd64", "image0 exec2 write2 write2 write2 kexec2"},
	} {
		for _, disk := range []wire.Disk{{}, {Device: "/dev/sda"}} {
			m := machine()
			m.Arch, m.Disk, m.Image.InsecureSkipChecksum = c.arch, disk, true
			if w := mustRender(t, sample(t, c.file), m); outline(w) != c.want || len(w.Warnings) > 0 {
				t.Errorf("%s on %s: got %s with %q", c.file, c.arch, outline(w), w.Warnings)
			}
		}
	}

	m := machine()
	m.VLAN = 77
	netplan := string(mustRender(t, sample(t, "eks-anywhere/eksa-templateconfig-cexec.yaml"), m).Actions[1].Write.Content)
	for _, want := range []string{"network:\n    version: 2\n", "vlan77:", "- 192.0.2.21/26\n", "[192.0.2.2, 192.0.2.3]", "via: 192.0.2.1\n"} {
		if !strings.Contains(netplan, want) {
			t.Errorf("no %q in\n%s", want, netplan)
		}
	}
	wantProblems(t, sample(t, "tinkerbell/tink-template-containers.yaml"), m, `"action 1": image "bash" is not built in`, "2", "3", "4", "5", "6")
	m.Disk = wire.Disk{}
	wantProblems(t, sample(t, "eks-anywhere/eksa-cluster-registry-mirror.yaml"), m, "BOOTCONFIG_CONTENTS is not supported", "HEGEL_URLS is not supported")
}

func FuzzRender(f *testing.F) {
	f.Add(fullText(f))
	f.Add(templateObject(fullText(f)))
	f.Add(templateConfig("tasks:\n- &a {name: '{{ .x }}'}\n- *a\n"))
	f.Fuzz(func(t *testing.T, text string) {
		if w, err := Render("w.yaml", []byte(text), machine()); err == nil && len(w.Actions) == 0 || err != nil && !strings.HasPrefix(err.Error(), "w.yaml:") {
			t.Errorf("got %+v, %v", w, err)
		}
	})
}
