package dhcp

import (
	"encoding/binary"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

// capturedRequests gives what was sent to port 67 in a little-endian pcap file of Ethernet frames.
func capturedRequests(t *testing.T, path string) (requests [][]byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for data = data[24:]; len(data) > 0; {
		end := 16 + binary.LittleEndian.Uint32(data[8:])
		frame := data[16:end]
		data = data[end:]
		if binary.BigEndian.Uint16(frame[12:]) == 0x0800 && frame[23] == 17 {
			if udp := frame[14+4*(frame[14]&0xf):]; binary.BigEndian.Uint16(udp[2:]) == ServerPort {
				requests = append(requests, udp[8:])
			}
		}
	}
	return requests
}

func TestCaptures(t *testing.T) {
	const dir = "../../../../shared/data/pxe-captures"
	paths, _ := filepath.Glob(dir + "/*.pcap")
	if len(paths) == 0 {
		t.Skip("no captures in " + dir)
	}
	// A letter for each request's sender. The BIOS ROM of QEMU is itself iPXE.
	captures := map[string]struct{ address, senders string }{
		"bios-install-kexec": {"10.77.0.10", "bbbbbb-----"},
		"bios-rom":           {"10.77.0.10", "bbb"},
		"trixie-ovmf-rng":    {"10.77.0.12", "UUuuu"},
		"uefi-http":          {"10.77.0.11", "HHuuu--"},
		"uefi-install-kexec": {"10.77.0.10", "UUuuu--"},
		"uefi-qemurom":       {"10.77.0.12", "uuu"},
	}
	senders := map[byte]struct {
		firmware        Firmware
		leased, proxied string
	}{
		'U': {UEFI, " loader@10.77.0.1", "OFFER loader@10.77.0.1 PXEClient"},
		'H': {UEFIHTTP, " url@10.77.0.1 HTTPClient", "OFFER url@10.77.0.1 HTTPClient"},
		'b': {BIOS, " script@10.77.0.1 175=b00101", "OFFER script@10.77.0.1 PXEClient 43=060108ff 175=010101"},
		'u': {UEFI, " script@10.77.0.1 175=b00101", "OFFER script@10.77.0.1 PXEClient 175=010101"},
		'-': {"", "", "silence"},
	}
	s, boot := Server{Address: ip("10.77.0.1")}, &Boot{Loader: "loader", LoaderURL: "url", ScriptURL: "script"}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".pcap")
		t.Run(name, func(t *testing.T) {
			capture, requests := captures[name], capturedRequests(t, path)
			if len(requests) != len(capture.senders) {
				t.Fatalf("%d requests, want %d", len(requests), len(capture.senders))
			}
			lease := &Lease{Address: netip.PrefixFrom(ip(capture.address), 24)}
			for i, data := range requests {
				sender := senders[capture.senders[i]]
				leased, proxied := "ACK "+capture.address+sender.leased, "silence"
				if p, _ := dhcpv4.FromBytes(data); p.MessageType() == dhcpv4.MessageTypeDiscover {
					leased, proxied = "OFFER "+capture.address+sender.leased, sender.proxied
				}
				for answer, want := range map[Answer]string{{lease, boot}: leased, {Boot: boot}: proxied, {}: "silence"} {
					o := ask(t, s, answer, data, nobody, ServerPort)
					if o.String() != want {
						t.Errorf("request %d: got %q, want %q", i, o, want)
					}
					c := o.client
					if c.Firmware != sender.firmware || c.Netboot && (c.Arch != "amd64" || !strings.HasPrefix(c.UUID, "00112233-4455-6677-8899-aabbccddee")) {
						t.Errorf("request %d: got %+v", i, c)
					}
				}
			}
		})
	}
}
