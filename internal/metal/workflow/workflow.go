// Package workflow turns a Tinkerbell workflow template into actions that the installer has built in.
package workflow

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
)

// Machine is what a template is rendered for.
type Machine struct {
	// Arch is amd64 or arm64.
	Name, Arch  string
	MAC         mac.Addr
	Address     netip.Prefix
	Gateway     netip.Addr
	Nameservers []netip.Addr
	NTP         []string
	VLAN        int
	// Values are variables of the template, as a hardwareMap's are in Tinkerbell.
	Labels, Values map[string]string
	SSHKeys        []string
	// Disk is zero before the inspection. After it, no action may name another.
	Disk wire.Disk
	// Image is the machine's own, and may be zero. It stands in for an empty IMG_URL.
	Image artifact.Source
}

// Workflow is what one machine's installer is to do.
type Workflow struct {
	Actions []Action
	// Timeout bounds all actions together. Zero is no bound.
	Timeout  time.Duration
	Leave    wire.Leave
	Warnings []string
}

// Action is one step. If it has a Source, it has an Image or Archive, whose blob the caller fills in.
type Action struct {
	wire.Action
	Source *artifact.Source
}

// Render gives the workflow that text describes for m. The text is a Tinkerbell Template, an EKS
// Anywhere TinkerbellTemplateConfig, or the workflow document that those hold.
//
// An error has a line for each problem. Errors and warnings begin with fileName and don't name m,
// so that those of many machines can be merged.
func Render(fileName string, text []byte, m Machine) (*Workflow, error) {
	t, err := extract(text)
	if err != nil {
		return nil, inFile(fileName, err)
	}
	rendered, err := t.render(m)
	if err != nil {
		return nil, inFile(fileName, err)
	}
	doc, err := t.parse(rendered)
	if err != nil {
		return nil, inFile(fileName, err)
	}
	b := builder{fileName: fileName, machine: m}
	b.build(doc)
	if len(b.problems) > 0 {
		return nil, errors.Join(b.problems...)
	}
	return &b.workflow, nil
}

// lineError is a problem at a line of the file.
type lineError struct {
	line int
	text string
}

func (e lineError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.text) }

// problems are several errors, each of which gets the file's name.
type problems []error

func (p problems) Error() string { return errors.Join(p...).Error() }

func inFile(fileName string, err error) error {
	if list, ok := errors.AsType[problems](err); ok {
		var named []error
		for _, err := range list {
			named = append(named, inFile(fileName, err))
		}
		return errors.Join(named...)
	}
	if errors.As(err, new(lineError)) {
		return fmt.Errorf("%s:%w", fileName, err)
	}
	return fmt.Errorf("%s: %w", fileName, err)
}
