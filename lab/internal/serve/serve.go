// Package serve is the outside world as a lab's hosts see it: a file mirror, registries and a name server.
package serve

import (
	"crypto/tls"
	"log"
	"net"
	"net/http"
	"strconv"
)

// The ports of the services.
const (
	MirrorPort   = 8080
	RegistryPort = 5000
	PrivatePort  = 5443
	dnsPort      = 53
)

// OutsideName is the host behind the proxy, which alone can resolve it.
const OutsideName = "outside.test"

// Services is what to serve.
type Services struct {
	Mirror  []string          // as [Mirror] takes them
	Images  map[string]string // as [Registry] takes them
	Private *Private          // optional
}

// Run serves on an address, or on all for "", until a service fails. The mirror's port opens last, so an
// answer there means that all are ready.
func (s Services) Run(address string) error {
	at := func(port int) string { return net.JoinHostPort(address, strconv.Itoa(port)) }
	registry, err := Registry(s.Images)
	if err != nil {
		return err
	}
	dns, err := net.ListenPacket("udp", at(dnsPort))
	if err != nil {
		return err
	}
	type service struct {
		port    int
		handler http.Handler
		tls     *tls.Config
	}
	mirror := Mirror(s.Mirror)
	services := []service{{RegistryPort, registry, nil}}
	if s.Private != nil {
		services = append(services, service{PrivatePort, s.Private.handler(registry, mirror), s.Private.tlsConfig()})
	}
	services = append(services, service{MirrorPort, mirror, nil})

	failed := make(chan error, len(services)+1)
	go func() { failed <- DNS(dns) }()
	for _, service := range services {
		listener, err := net.Listen("tcp", at(service.port))
		if err != nil {
			return err
		}
		if service.tls != nil {
			listener = tls.NewListener(listener, service.tls)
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
