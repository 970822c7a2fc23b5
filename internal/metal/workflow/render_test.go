package workflow

import (
	"net/netip"
	"strings"
	"testing"
)

// writing has expression at line 10, in a file's content.
func writing(expression string) string {
	return `# A comment and a blank line must not shift the line numbers.

tasks:
    -   actions:
        -   image: writefile
            environment:
                DEST_DISK: /dev/nvme0n1p1
                CONTENTS: |
                    first
                    ` + expression + `
                DEST_PATH: /out
`
}

func evaluate(t *testing.T, text string, m Machine) string {
	t.Helper()
	return strings.TrimSuffix(strings.TrimPrefix(string(mustRender(t, text, m).Actions[0].Write.Content), "first\n"), "\n")
}

func TestVariablesAndFunctions(t *testing.T) {
	for expression, want := range map[string]string{
		"{{ .device_1 }} {{ .site }} {{ .Hardware.Disks }}": "52:54:00:aa:00:01 north [/dev/nvme0n1]",
		"{{ with (index .Hardware.Interfaces 0).DHCP }}{{ .Hostname }} {{ .Arch }} {{ .TimeServers }} [{{ .VLANID }}] {{ .IP }}{{ end }}": "w1 x86_64 [time.test] [] {192.0.2.21 255.255.255.192 192.0.2.1 4}",
		"{{ .Hardware.Metadata.Instance.SSHKeys | toJson }}":                                                                              `["ssh-ed25519 AAAA"]`,
		"{{ .hardware.metadata.labels.rack }} {{ (index .hardware.spec.disks 0).device }}":                                                "r1 /dev/nvme0n1",
		`{{ (first .hardware.spec.interfaces).dhcp.name_servers | join "," }}`:                                                            "192.0.2.2,192.0.2.3",
		`{{ index .hardware.metadata.labels "row" | default "none" }}`:                                                                    "none",
		`{{ netmaskToCIDR "255.255.254.0" }} {{ netmaskToPrefixLength "ffff:ffff::" }}`:                                                   "23 32",
		`{{ formatPartition "/dev/vda" 2 }} {{ formatPartition "/dev/disk/by-id/wwn-5" 2 }}`:                                              "/dev/vda2 /dev/disk/by-id/wwn-5-part2",
		`{{ (fromYaml "a: {b: c}").a | toYaml }}`:                                                                                         "b: c",
	} {
		if got := evaluate(t, writing(expression), machine()); got != want {
			t.Errorf("%s gives %q, want %q", expression, got, want)
		}
	}

	m := machine()
	m.Values["device_1"], m.Address = "worker-7", netip.MustParsePrefix("2001:db8::5/64")
	text := writing("{{ .device_1 }} {{ netmaskToPrefixLength (index .Hardware.Interfaces 0).DHCP.IP.Netmask }}") + "        worker: {{ .device_1 }}\n"
	if got := evaluate(t, text, m); got != "worker-7 64" {
		t.Errorf("got %q", got)
	}
}

// EKS Anywhere has a file's content at column 8 when it renders, wherever the user has it.
func TestTemplateConfigIsIndentedAsUpstream(t *testing.T) {
	if got := evaluate(t, templateConfig(writing(`key:{{ "a: b" | nindent 10 }}`)), machine()); got != "key:\n  a: b" {
		t.Errorf("got %q", got)
	}
}

func TestTemplateErrorsHaveTheFilesLine(t *testing.T) {
	for expression, want := range map[string]string{
		"{{ .device_2 }}":                             `.device_2: there is no key "device_2"`,
		"{{ .Hardware.UserData }}":                    ".Hardware.UserData: there is no field UserData",
		"{{ index .Hardware.Disks 1 }}":               "index .Hardware.Disks 1: error calling index",
		`{{ index .hardware.metadata.labels "row" }}`: "an expression near this line has no value",
		`{{ netmaskToCIDR "255.0.255.0" }}`:           `netmaskToCIDR "255.0.255.0": error calling netmaskToCIDR: "255.0.255.0" is not a netmask`,
		`{{ env "HOME" }}`:                            `function "env" not defined`,
		`{{ getHostByName "localhost" }}`:             `function "getHostByName" not defined`,
		"{{ end }}":                                   "unexpected {{end}}",
	} {
		wantProblems(t, writing(expression), machine(), "w.yaml:10: "+want)
		wantProblems(t, templateObject(writing(expression)), machine(), "w.yaml:15: "+want)
		wantProblems(t, templateConfig(writing(expression)), machine(), "w.yaml:15: "+want)
	}
}
