package dhcp

import (
	"cmp"
	"errors"
	"slices"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

// Where the fields stand: https://www.rfc-editor.org/rfc/rfc2131#section-2.
const (
	atOp, atHardwareType, atHardwareLength = 0, 1, 2
	atTransaction, atFlags                 = 4, 10
	atClient, atYours, atServer, atRelay   = 12, 16, 20, 24
	atMAC, atFile, atCookie, atOptions     = 28, 108, 236, 240

	cookie        = "\x63\x82\x53\x63"
	broadcastFlag = 0x80
	// minSize is BOOTP's, below which some relays drop a packet.
	minSize = 300
)

// message is a packet that is read or written in place. The library's own, with its maps and copies,
// took a third of the server's time.
type message struct {
	head    [atOptions]byte
	options []field
}

// field is an option.
type field struct {
	code  byte
	value []byte
}

// read keeps parts of data.
func (m *message) read(data []byte) error {
	if len(data) < atOptions || string(data[atCookie:atOptions]) != cookie {
		return errors.New("it is too short, or has no magic cookie")
	}
	m.head, m.options = [atOptions]byte(data), m.options[:0]
	for rest := data[atOptions:]; len(rest) > 0; {
		switch code := rest[0]; {
		case code == dhcpv4.OptionEnd.Code():
			return nil
		case code == dhcpv4.OptionPad.Code():
			rest = rest[1:]
		case len(rest) < 2 || len(rest) < 2+int(rest[1]):
			return errors.New("an option reaches beyond its end")
		default:
			end := 2 + int(rest[1])
			// A long option comes in parts: https://www.rfc-editor.org/rfc/rfc3396.
			if i := m.index(code); i >= 0 {
				m.options[i].value = append(m.options[i].value, rest[2:end]...)
			} else {
				m.options = append(m.options, field{code, rest[2:end:end]})
			}
			rest = rest[end:]
		}
	}
	return errors.New("its options have no end")
}

func (m *message) index(code byte) int {
	return slices.IndexFunc(m.options, func(f field) bool { return f.code == code })
}

func (m *message) ip(at int) []byte { return m.head[at : at+4] }

// get gives nil only for an option that is absent.
func (m *message) get(code dhcpv4.OptionCode) []byte {
	if i := m.index(code.Code()); i >= 0 {
		return m.options[i].value
	}
	return nil
}

// set leaves out an option that has no value.
func (m *message) set(code dhcpv4.OptionCode, value []byte) {
	if i := m.index(code.Code()); i >= 0 {
		m.options = slices.Delete(m.options, i, i+1)
	}
	if len(value) > 0 {
		m.options = append(m.options, field{code.Code(), value})
	}
}

// write gives the packet, in buf if that has room. A relay looks for its own option last: https://www.rfc-editor.org/rfc/rfc3046#section-2.1.
func (m *message) write(buf []byte) []byte {
	rank := func(f field) byte {
		if f.code == dhcpv4.OptionRelayAgentInformation.Code() {
			return dhcpv4.OptionEnd.Code()
		}
		return f.code
	}
	slices.SortFunc(m.options, func(a, b field) int { return cmp.Compare(rank(a), rank(b)) })
	buf = append(append(buf[:0], m.head[:atCookie]...), cookie...)
	for _, f := range m.options {
		for part := range slices.Chunk(f.value, 255) {
			buf = append(append(buf, f.code, byte(len(part))), part...)
		}
	}
	buf = append(buf, dhcpv4.OptionEnd.Code())
	return append(buf, make([]byte, max(0, minSize-len(buf)))...)
}
