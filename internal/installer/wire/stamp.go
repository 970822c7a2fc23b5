package wire

import "time"

// StampVersion is that of the stamp's format.
const StampVersion = 1

// StampFile is the stamp's copy in the installed system, where it can be read over SSH.
const StampFile = "/etc/slipway-install.json"

// Stamp says whose a disk is. It is an install's first write, and again its last.
type Stamp struct {
	Version int    `json:"version"`
	Cluster string `json:"cluster"`
	Machine string `json:"machine"`
	// Image is the checksum of the image as the user gave it, as in "sha256:...". It is empty if
	// the install did not start by writing the whole disk.
	Image  string `json:"image"`
	Intent string `json:"intent"`
	// Finished is zero while the disk holds only part of an install.
	Finished time.Time `json:"finished,omitzero"`
	// HostKey is the public SSH key that the installer made, as in "ssh-ed25519 AAAA...".
	HostKey string `json:"hostKey,omitempty"`
}
