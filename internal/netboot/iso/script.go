package iso

import (
	"fmt"
	"strings"
)

// An image's script is known by its size and its first and last lines. To
// change any of the three is to disown the images that exist.
const (
	scriptSize = 4096
	scriptHead = "#!ipxe\n# Slipway ISO script, format 1\n"
	scriptTail = "\n# End of script\n"
)

// maxCommandLine is what Linux keeps on amd64 and arm64. It drops the rest in silence.
const maxCommandLine = 2047

// The file: scheme names the volume that iPXE was loaded from. Kernels before
// 5.7 find the initramfs only by the initrd argument.
const (
	fixedArgs = "vmlinuz initrd=initrd.img"
	bootLines = `kernel file:/%s || goto failed
initrd file:/initrd.img || goto failed
boot ||
:failed
prompt --timeout 60000 Slipway: the installer did not start. Check the medium and the memory. ||
exit 1
`
	blankLines = `echo Slipway: this ISO holds no machine's settings.
prompt --timeout 60000 Boot the one that the boot service offers for this machine. ||
exit 1
`
)

func bootScript(args []string) ([]byte, error) {
	words := []string{fixedArgs}
	for _, arg := range args {
		if !survivesIPXE(arg) {
			return nil, fmt.Errorf("kernel argument %q can't pass through iPXE: use printable ASCII, with no ${, no word that starts with # or ends in \\, and no lone ||, && or ;", arg)
		}
		words = append(words, strings.Fields(arg)...)
	}
	line := strings.Join(words, " ")
	if len(line) > maxCommandLine {
		return nil, fmt.Errorf("the kernel arguments are too long: %d bytes, of which Linux takes %d; remove some", len(line), maxCommandLine)
	}
	return pad(fmt.Sprintf(bootLines, line)), nil
}

// survivesIPXE reports whether arg means nothing to iPXE's shell, which has no quoting.
func survivesIPXE(arg string) bool {
	if strings.Contains(arg, "${") || strings.ContainsFunc(arg, func(r rune) bool { return r < ' ' || r > '~' }) {
		return false
	}
	for word := range strings.FieldsSeq(arg) {
		if word == "||" || word == "&&" || word == ";" || word[0] == '#' || strings.HasSuffix(word, `\`) {
			return false
		}
	}
	return true
}

func pad(lines string) []byte {
	room := scriptSize - len(scriptHead) - len(lines) - len(scriptTail)
	return []byte(scriptHead + lines + strings.Repeat(" ", room) + scriptTail)
}
