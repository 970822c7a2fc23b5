// Command slipway-lab runs the hosts that Slipway is tested on.
package main

import (
	"os"
	"runtime"

	"slipway.dev/slipway/lab/internal/cli"
)

// Go cannot retire the main thread, so no goroutine that enters another namespace may get it.
func init() { runtime.LockOSThread() }

func main() { os.Exit(cli.Main()) }
