package lab

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"slipway.dev/slipway/lab/internal/parts"
	"slipway.dev/slipway/lab/internal/server"
)

func TestServersInTheClusterFile(t *testing.T) {
	names := []string{"cp1", "w1", "w2"}
	servers, err := server.Parse([]string{"cp1:relay", "w1:bond", "w2:manual:proxy:qcow2"}, names)
	if err != nil {
		t.Fatal(err)
	}
	metal := &parts.Metal{Raw: parts.File{Path: "raw", SHA256: "01"}, QCOW2: parts.File{Path: "qcow2", SHA256: "02"}}
	l := &Lab{dir: t.TempDir(), Request: validOptions().Request, Servers: servers, Parts: &parts.Set{Metal: metal}}
	if err := l.enrol(names); err != nil {
		t.Fatal(err)
	}
	text := l.clusterHead()
	for _, h := range l.Hosts {
		s, _ := l.server(h)
		text += serverLine(s, "ab", metal)
	}

	type settings struct {
		Address, MAC string
		Image        struct{ URL, SHA256 string }
		BMC          struct{ URL, Fingerprint string }
		Boot         struct{ Mode string }
		Network      struct {
			Gateway string
			VLAN    int
			Bond    struct{ Members []string }
		}
	}
	var file struct {
		Endpoint struct{ Address string }
		Groups   struct{ Metal settings }
		Machines []settings
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	got := []string{file.Endpoint.Address, fmt.Sprint(file.Groups.Metal.Image)}
	for _, m := range file.Machines {
		got = append(got, fmt.Sprint(m))
	}
	want := []string{
		"10.77.1.100", "{http://10.77.0.1:8080/raw 01}",
		"{10.77.1.11/24 52:54:00:77:01:0b { } {ipmi://10.77.0.111 } {} {10.77.1.1 0 {[]}}}",
		"{10.77.0.21/24 52:54:00:77:00:15 { } {redfish://10.77.0.121 ab} {iso} { 77 {[52:54:00:77:00:15 52:54:00:78:00:15]}}}",
		"{10.77.0.22/24 52:54:00:77:00:16 {http://10.77.0.1:8080/qcow2 02} { } {proxy} { 0 {[]}}}",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
