//go:build linux

// Command slipway-node is the program that Slipway puts on machines, and the installer's /init.
package main

import (
	"os"

	"slipway.dev/slipway/internal/installer"
	"slipway.dev/slipway/internal/node"
)

func main() {
	if installer.Invoked() {
		os.Exit(installer.Main())
	}
	os.Exit(node.Main(os.Args[1:]))
}
