// Package wire is the language between the boot service and the installer: its kernel arguments,
// its requests, and the stamp that it leaves on a disk.
package wire

import (
	"time"

	"slipway.dev/slipway/internal/mac"
)

// Version is that of the requests and orders. An installer may be older than the service.
const Version = 1

// The service's routes. Each request has a JSON body, and a bearer token that the installer makes
// up once per boot. 410 Gone means that the service has no such install: stop, and poll again.
const (
	// PollPath takes a Poll, and answers with an Order within PollTime.
	PollPath = "/v1/poll"
	// ReportPath takes a Report, at least every Heartbeat while an install runs.
	ReportPath = "/v1/report"
	// DonePath takes an Outcome. 200 means that it is on record, and only then may the machine leave.
	DonePath = "/v1/done"
	// BlobPath, followed by a Blob's SHA256, is for GET, and honours Range.
	BlobPath = "/v1/blobs/"
)

// How often the two sides hear from each other.
const (
	PollTime  = 10 * time.Second
	Heartbeat = 2 * time.Second
)

// Poll asks for an order.
type Poll struct {
	Version int      `json:"version"`
	MAC     mac.Addr `json:"mac"`
	// Hardware comes only in the poll that follows an Inspect order.
	Hardware *Hardware `json:"hardware,omitempty"`
}

// Order is what the installer does next.
type Order struct {
	// Time sets the machine's clock, which may be years off.
	Time    time.Time `json:"time"`
	Do      Verb      `json:"do"`
	Install *Job      `json:"install,omitempty"`
	// Message is for the console.
	Message string `json:"message,omitempty"`
}

// Verb is the kind of an Order.
type Verb string

// The orders. Only Install writes anything.
const (
	Wait     Verb = "wait"
	Inspect  Verb = "inspect"
	Install  Verb = "install"
	Reboot   Verb = "reboot"
	PowerOff Verb = "power-off"
)

// Report is what has happened since the last one.
type Report struct {
	Intent string `json:"intent"`
	// Doing names the running action.
	Doing string   `json:"doing"`
	Bytes int64    `json:"bytes,omitempty"`
	Total int64    `json:"total,omitempty"`
	Log   []string `json:"log,omitempty"`
}

// Outcome is how an install ended. It has an Error or a Stamp.
type Outcome struct {
	Intent string `json:"intent"`
	Error  string `json:"error,omitempty"`
	// Log is the end of the failed action's output.
	Log      []string `json:"log,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Stamp    *Stamp   `json:"stamp,omitempty"`
}
