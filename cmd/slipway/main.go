// Command slipway takes machines to a highly available Kubernetes cluster, and keeps it there.
package main

import (
	"os"

	"slipway.dev/slipway/internal/cli"
)

func main() { os.Exit(cli.Main()) }
