package ipxe

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const exit = "iseq ${platform} efi && exit 1 || exit 0\n"

func TestScripts(t *testing.T) {
	const again = `:failed
inc slipway-tries
iseq ${slipway-tries} 5 && goto give-up ||
sleep 2 ||
goto attempt
:give-up
`
	for _, c := range []struct {
		got  []byte
		want string
	}{
		{Boot(Linux{Kernel: "vmlinuz", Initrd: "http://192.0.2.1/a%20b", Args: []string{"quiet", "x=%s"}}), `#!ipxe
set slipway-tries:int8 0
:attempt
imgfree
kernel --timeout 30000 --name kernel.img vmlinuz initrd=initrd quiet x=%s || goto failed
initrd --timeout 30000 --name initrd http://192.0.2.1/a%20b || goto failed
boot ||
` + again + "echo Slipway could not load or start the kernel, for the reason above. Going on to the next boot device.\n" + exit},
		{Chain("http://192.0.2.1/${netX/mac:hexhyp}"), `#!ipxe
set slipway-tries:int8 0
:attempt
set slipway-nic:int8 0
:interface
isset ${net${slipway-nic}/mac} || goto failed
ifclose
ifconf --configurator dhcp net${slipway-nic} && chain --timeout 30000 --autofree --replace http://192.0.2.1/${netX/mac:hexhyp} ||
inc slipway-nic
goto interface
` + again + "echo Slipway's boot service did not answer, for the reason above. Going on to the next boot device.\n" + exit},
		{Exit(""), "#!ipxe\n" + exit},
		{Exit("w1 is installed"), "#!ipxe\necho w1 is installed\n" + exit},
		{Exit("-n a || shell ; ${mac} #1\n\né\x1b c:\\"), "#!ipxe\necho '-n' a '||' shell ';' $ {mac} '#1'\necho\necho ?? 'c:\\'\n" + exit},
	} {
		if diff := cmp.Diff(c.want, string(c.got)); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}

func TestCheckArg(t *testing.T) {
	for _, arg := range []string{"quiet", "console=ttyS0,115200n8", "ds=nocloud;s=http://192.0.2.1/?a&&b#c", "memmap=4G$8G", "--", `a\b`} {
		if err := CheckArg(arg); err != nil {
			t.Error(err)
		}
	}
	for arg, want := range map[string]string{
		"": "empty", "a b": "white space", "a\nshell": "white space", "a\x00": "ASCII", "é": "ASCII", "\xff": "ASCII",
		"||": "end the command", "&&": "end the command", ";": "end the command", "#a": "comment", "a=${mac}": "setting", `a\`: "backslash",
	} {
		if err := CheckArg(arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", arg, err, want)
		}
	}
}

// onlyExits reports whether script does nothing but print and leave.
func onlyExits(script []byte) bool {
	body, ok := strings.CutSuffix(strings.TrimPrefix(string(script), "#!ipxe\n"), exit)
	for line := range strings.Lines(body) {
		words := strings.Fields(line)
		ok = ok && words[0] == "echo"
		for _, word := range words {
			ok = ok && CheckArg(word) == nil
		}
	}
	return ok
}

func TestBadInputGivesAScriptThatSaysSo(t *testing.T) {
	for want, script := range map[string][]byte{
		"end the command": Boot(Linux{Kernel: "k", Initrd: "i", Args: []string{"||", "shell"}}),
		"empty":           Boot(Linux{Kernel: "k"}),
		"an option":       Boot(Linux{Kernel: "-k", Initrd: "i"}),
		"white space":     Chain("http://192.0.2.1/\nshell"),
	} {
		if !onlyExits(script) || !strings.Contains(string(script), want) {
			t.Errorf("want %q in:\n%s", want, script)
		}
	}
}

func FuzzExit(f *testing.F) {
	f.Add("a || b\r\n$${{x} \\\n#\v;")
	f.Fuzz(func(t *testing.T, message string) {
		if script := Exit(message); !onlyExits(script) {
			t.Errorf("got %q", script)
		}
	})
}
