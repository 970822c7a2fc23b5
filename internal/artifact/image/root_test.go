package image

import (
	"strings"
	"testing"
)

func TestRootOutOfReach(t *testing.T) {
	// The partition at 8191 has its label in the chunk after its start.
	const tools = `
lvm() { printf 'LVM2 001' | dd of=out bs=1 seek=$(($1 * 512 + 536)) conv=notrunc; }
luks() { printf 'LUKS\272\276' | dd of=out bs=512 seek=$1 conv=notrunc; }
gpt() { sgdisk -a 1 -n 1:2048:+1M -t 1:$1 -n 2:4096:+1M -t 2:$2 -n 3:8191:0 out; }
truncate -s 12M out
`
	for script, want := range map[string]string{
		"gpt ef00 ea00; lvm 8191":                               "inside LVM (partition 3)",
		"gpt ef02 4100; luks 8191; zstd -q out; mv out.zst out": "inside LUKS (partition 3)",
		"cp raw out; lvm 2048":                                  "inside LVM (partition 1)",
		"gpt ef00 8300; lvm 8191":                               "",
		"gpt ef00 ea00":                                         "",
	} {
		dir, _ := newDisk(t)
		shell(t, dir, tools+script)
		if _, err := prepareIn(t, dir); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}
