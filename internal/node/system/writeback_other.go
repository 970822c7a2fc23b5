//go:build !linux

package system

import "os"

func startWriting(*os.File, int64, int64) {}
