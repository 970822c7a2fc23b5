//go:build linux

// Command slipway-node is the program that Slipway puts on machines.
package main

import (
	"os"

	"slipway.dev/slipway/internal/node"
)

func main() { os.Exit(node.Main(os.Args[1:])) }
