package dhcp

import (
	"bytes"
	"testing"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

// FuzzMessage holds the packets to the library's reading and writing of them.
func FuzzMessage(f *testing.F) {
	for _, data := range malformed() {
		f.Add(data)
	}
	f.Add(packet(discover, uefi, ipxe, option(82, 1, 1, 1), option(119, bytes.Repeat([]byte{7}, 600)...), option(80)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var in, out message
		want, refused := dhcpv4.FromBytes(data)
		err := in.read(bytes.Clone(data))
		if (err != nil) != (refused != nil) && len(data) != atOptions {
			t.Fatalf("got %v, and the library %v", err, refused)
		}
		if err != nil {
			return
		}
		if len(in.options) != len(want.Options) {
			t.Fatalf("got %v, want %v", in.options, want.Options)
		}
		for code, value := range want.Options {
			got := in.get(dhcpv4.GenericOptionCode(code))
			if got == nil || !bytes.Equal(got, value) {
				t.Fatalf("option %d is %v, want %v", code, got, value)
			}
			if out.set(dhcpv4.GenericOptionCode(code), got); len(got) == 0 {
				delete(want.Options, code)
			}
		}
		if got := out.write(nil); !bytes.Equal(got[atCookie:], want.ToBytes()[atCookie:]) {
			t.Fatalf("wrote %v, want %v", got[atCookie:], want.ToBytes()[atCookie:])
		}
	})
}
