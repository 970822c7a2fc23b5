// Package serve is the outside world as a lab's hosts see it: a file mirror, a registry and a name server.
package serve

import (
	"log"
	"net"
	"net/http"

	"slipway.dev/slipway/lab/internal/network"
)

// The ports of the services.
const (
	MirrorPort   = 8080
	RegistryPort = 5000
	dnsPort      = 53
)

// Run serves on the gateway's addresses until a service fails. The mirror's port opens last, so an
// answer there means that all are ready.
func Run(mirrorRoots []string, images map[string]string) error {
	registry, err := Registry(images)
	if err != nil {
		return err
	}
	dns, err := net.ListenPacket("udp", network.Gateway.Port(dnsPort))
	if err != nil {
		return err
	}
	failed := make(chan error, 3)
	go func() { failed <- DNS(dns) }()
	for _, service := range []struct {
		port    int
		handler http.Handler
	}{{RegistryPort, registry}, {MirrorPort, Mirror(mirrorRoots)}} {
		// The namespace has only the gateway's addresses, so this is IPv4 and IPv6 of those.
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{Port: service.port})
		if err != nil {
			return err
		}
		go func() { failed <- http.Serve(listener, logged(service.handler)) }()
	}
	return <-failed
}

// logged records each request, so that a test can see who downloaded what.
func logged(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		log.Println(r.RemoteAddr, r.Method, r.URL)
		next.ServeHTTP(w, r)
	})
}
