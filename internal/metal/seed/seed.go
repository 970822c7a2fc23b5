// Package seed makes the files with which a stock cloud image's cloud-init configures a machine,
// with no help from the network.
//
// Slipway's settings are system configuration, so they hold under either datasource. cloud-init
// lets user data replace such settings, lists and all, so UserData adds them to it again.
package seed

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/spec"
)

const (
	configDir = "/etc/cloud/cloud.cfg.d/"
	// ownDir is under /etc, as /var may be a volume that the installer doesn't mount.
	ownDir  = "/etc/cloud/slipway/"
	heading = "# Written by Slipway when it installed this machine.\n"
)

// Input is all that one machine's files are made from.
type Input struct {
	Cluster string
	Machine spec.Machine
	// User and Keys are the login, as remote.Dialer.Identity gives it.
	User string
	Keys []string
	// InstanceID must be the one that the metadata service gives. cloud-init starts over if it changes.
	InstanceID string
	// MetadataURL is for the datasource ec2, as in http://192.0.2.2:7172.
	MetadataURL string
	// NoProxy is what else to reach without install.proxy, such as the API's address and the pod and
	// Service ranges. Loopback and the machine's own subnets need not be in it.
	NoProxy []string
	// Proxy is the cluster's, for a machine with no install.proxy.
	Proxy spec.Proxy
	// Reveal gives a secret's value, or its String as a mask where the files are only shown.
	Reveal func(spec.Secret) ([]byte, error)
}

// Files gives what the installer writes to the root file system. The same input gives the same bytes.
func Files(in Input) ([]wire.File, error) {
	s, err := newSettings(in)
	if err != nil {
		return nil, err
	}
	// With ec2 this only checks it: a mistake must show before the disk is erased.
	userData, err := s.userData(in)
	if err != nil {
		return nil, err
	}
	source, err := datasourceFiles(in, userData)
	if err != nil {
		return nil, err
	}
	config := file(configDir+"99-slipway.cfg", marshal(heading, systemConfig{s.login, s.additions, hostOf(in.Machine.Name)}))
	if s.login.User.HashedPassword != "" {
		config.Mode = 0o600
	}
	return slices.Concat([]wire.File{config}, networkFiles(&in.Machine), source, s.firstBoot), nil
}

// UserData gives what the metadata service hands out: install.userData, with Slipway's settings
// added so that it can't replace them.
func UserData(in Input) ([]byte, error) {
	s, err := newSettings(in)
	if err != nil {
		return nil, err
	}
	return s.userData(in)
}

// reveal gives nothing for a secret that was left out.
func (in Input) reveal(field string, s spec.Secret) (value []byte, masked bool, err error) {
	if s.IsZero() {
		return nil, false, nil
	}
	if value, err = in.Reveal(s); err != nil {
		return nil, false, fmt.Errorf("%s: %w", field, err)
	}
	return value, string(value) == s.String(), nil
}

func file(path string, content []byte) wire.File {
	return wire.File{Path: path, Content: content, Mode: 0o644, DirMode: 0o755}
}

func secretFile(path string, content []byte) wire.File {
	return wire.File{Path: path, Content: content, Mode: 0o600, DirMode: 0o755}
}

// marshal takes only this package's types, all of which can be encoded.
func marshal(firstLine string, v any) []byte {
	out := bytes.NewBufferString(firstLine)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := cmp.Or(encoder.Encode(v), encoder.Close()); err != nil {
		panic(err)
	}
	return out.Bytes()
}
