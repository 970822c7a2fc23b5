package iso

import (
	"fmt"
	"strings"
)

// The arguments' place in an image is known by its size and by the marks on
// either side. To change any of the three is to disown the images that exist.
const (
	argsHead = "Slipway kernel arguments, format 1:"
	argsSize = 4096
	argsTail = "End of Slipway kernel arguments."
)

// maxCommandLine is what Linux keeps on amd64 and arm64. It drops the rest in silence.
const maxCommandLine = argsSize/2 - 1

// initrdArg makes the kernel read the initramfs from the volume that it came from.
const initrdArg = `initrd=\initrd.img`

// encodeArgs returns argsSize bytes: UCS-2, as UEFI passes text, and then zeros.
func encodeArgs(args []string) ([]byte, error) {
	for _, arg := range args {
		if strings.ContainsFunc(arg, func(r rune) bool { return r < ' ' || r > '~' }) {
			return nil, fmt.Errorf("kernel argument %q: use only printable ASCII", arg)
		}
	}
	line := strings.Join(append([]string{initrdArg}, args...), " ")
	if len(line) > maxCommandLine {
		return nil, fmt.Errorf("the kernel arguments are too long: %d bytes, of which Linux takes %d; remove some", len(line), maxCommandLine)
	}
	encoded := make([]byte, argsSize)
	for n := range len(line) {
		encoded[2*n] = line[n]
	}
	return encoded, nil
}
