//go:build linux

package firmware

import (
	"encoding/hex"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/installer/job"
	"slipway.dev/slipway/internal/node/nodetest"
)

var esp = job.ESP{Number: 15, Start: 2048, Size: 0x10000, GUID: [16]byte{1, 2, 3, 4, 5, 15: 0xff}, Loader: `\a.efi`, Label: "OS"}

func entry(change func(*job.ESP)) string {
	other := esp
	change(&other)
	return string(optionFor(other).marshal())
}

func TestTheEntrysBytes(t *testing.T) {
	for mbr, signature := range map[bool]string{false: "010203040500000000000000000000ff 0202", true: "01020304000000000000000000000000 0101"} {
		want := "01000000 4000 4f0053000000" +
			"04012a00 0f000000 0008000000000000 0000010000000000" + signature +
			"04041200 5c0061002e006500660069000000" + "7fff0400"
		nodetest.Equal(t, strings.ReplaceAll(want, " ", ""), hex.EncodeToString([]byte(entry(func(e *job.ESP) { e.MBR = mbr }))))
	}
}

func variables(values map[string]string) nodetest.Tree {
	tree := nodetest.Tree{"Boot0001-00000000-0000-0000-0000-000000000000": "a vendor's"}
	for name, value := range values {
		tree[name+globalSuffix] = "\x07\x00\x00\x00" + value
	}
	return tree
}

func TestBootEntry(t *testing.T) {
	ours := entry(func(e *job.ESP) { e.Label = "Slipway: OS" })
	earlier := entry(func(e *job.ESP) { e.Label, e.GUID[0] = "Slipway: other", 9 })
	renamed := entry(func(e *job.ESP) { e.Label = "debian" })
	foreign := entry(func(e *job.ESP) { e.GUID[0] = 9 })
	type vars = map[string]string
	for name, c := range map[string]struct{ before, after vars }{
		"no entries": {nil, vars{"Boot0000": ours, "BootOrder": "\x00\x00", "BootNext": "\x00\x00"}},
		"others stay, also if malformed or only listed": {
			vars{"Boot0000": foreign, "Boot0002": "\x01\x00\x00\x00\xff\xff\x00\x00", "BootOrder": "\x01\x00\x00\x00"},
			vars{"Boot0000": foreign, "Boot0002": "\x01\x00\x00\x00\xff\xff\x00\x00", "Boot0003": ours, "BootOrder": "\x03\x00\x01\x00\x00\x00", "BootNext": "\x03\x00"},
		},
		"earlier installs": {
			vars{"Boot0000": foreign, "Boot000A": earlier, "Boot000B": earlier, "BootOrder": "\x00\x00\x0b\x00\x0a\x00"},
			vars{"Boot0000": foreign, "Boot000A": ours, "BootOrder": "\x0a\x00\x00\x00", "BootNext": "\x0a\x00"},
		},
		"the same loader": {vars{"Boot0005": renamed}, vars{"Boot0005": ours, "BootOrder": "\x05\x00", "BootNext": "\x05\x00"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := nodetest.Make(t, variables(c.before))
			for range 2 {
				nodetest.Must(t, Variables(dir).BootEntry(esp))
				nodetest.Equal(t, variables(c.after), nodetest.Read(t, dir))
			}
		})
	}
}

func TestForgetNext(t *testing.T) {
	dir := nodetest.Make(t, variables(map[string]string{"BootNext": "\x00\x00", "BootOrder": "\x00\x00"}))
	for range 2 {
		nodetest.Must(t, Variables(dir).ForgetNext())
	}
	_, next := Variables(dir).read("BootNext")
	if _, order := Variables(dir).read("BootOrder"); next == nil || order != nil {
		t.Errorf("reading BootNext gives %v, and BootOrder %v", next, order)
	}
}

func TestAnErrorChangesNothing(t *testing.T) {
	tree := nodetest.Tree{"BootOrder" + globalSuffix: nodetest.EmptyDir}
	dir := nodetest.Make(t, tree)
	for want, esp := range map[string]job.ESP{"boot order": esp, "needs a label": {}} {
		if err := Variables(dir).BootEntry(esp); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	nodetest.Equal(t, tree, nodetest.Read(t, dir))
}
