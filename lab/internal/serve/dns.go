package serve

import (
	"net"

	"golang.org/x/net/dns/dnsmessage"
)

// DNS answers "no such name" to every query, so that nothing in a lab waits for a look-up to time out.
// It returns when conn fails.
func DNS(conn net.PacketConn) error {
	packet := make([]byte, 4096)
	for {
		n, client, err := conn.ReadFrom(packet)
		if err != nil {
			return err
		}
		var query dnsmessage.Message
		if query.Unpack(packet[:n]) != nil || query.Response {
			continue
		}
		answer := dnsmessage.Message{Questions: query.Questions, Header: dnsmessage.Header{
			ID: query.ID, Response: true, RCode: dnsmessage.RCodeNameError,
			RecursionDesired: query.RecursionDesired, RecursionAvailable: true,
		}}
		if packed, err := answer.Pack(); err == nil {
			_, _ = conn.WriteTo(packed, client) // a client that has gone is no reason to stop
		}
	}
}
