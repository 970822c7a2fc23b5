package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
)

// controlSocket is abstract, so it belongs to the lab's network namespace and leaves no file.
func controlSocket(name string) string { return "@slipway-lab/" + name }

// Request is something to ask of a board.
type Request string

// The requests. Each is answered with the [Status] that follows it.
const (
	Look     Request = "status"
	PowerOn  Request = "on"
	PowerOff Request = "off"
	Reset    Request = "reset"
)

// Once is the request to boot from a device at the next start.
func Once(d Device) Request { return Request("once/" + d) }

func controlHandler(p *power) http.Handler {
	mux := http.NewServeMux()
	handle := func(r Request, act func()) {
		mux.HandleFunc("POST /"+string(r), func(w http.ResponseWriter, _ *http.Request) {
			act()
			_ = json.NewEncoder(w).Encode(p.status()) // the caller may have gone
		})
	}
	handle(Look, func() {})
	handle(PowerOn, func() { p.set(true) })
	handle(PowerOff, func() { p.set(false) })
	handle(Reset, p.reset)
	for _, d := range []Device{Default, Network, CD, Disk} {
		handle(Once(d), func() { p.setOnce(d, "") })
	}
	return mux
}

// Ask puts a request to a server's board. The calling thread must be in the lab's network namespace.
func Ask(name string, r Request) (Status, error) {
	// Dialled here, because the client would do it on another thread.
	conn, err := net.Dial("unix", controlSocket(name))
	if err != nil {
		return Status{}, fmt.Errorf("the board of %[1]s does not answer; hosts/%[1]s.board.log may say why: %[2]w", name, err)
	}
	defer conn.Close()
	client := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}}
	response, err := client.Post("http://board/"+string(r), "", nil)
	if err != nil {
		return Status{}, err
	}
	defer func() { _ = response.Body.Close() }()
	var status Status
	err = json.NewDecoder(response.Body).Decode(&status)
	return status, err
}
