package listen

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// lsof lists the visible processes that have port as a local port. Only macOS needs it; it is built
// everywhere so that it is tested everywhere.
func lsof(protocol string, port uint16) []process {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	// Its status is 1 also when it only lacked the right to see some process.
	out, _ := exec.CommandContext(ctx, "lsof", "-nP", "+c", "0", "-F", "pcn", "-i", fmt.Sprintf("%s:%d", protocol, port)).Output()
	var found []process
	var p process
	for line := range strings.Lines(string(out)) {
		switch value := strings.TrimSpace(line[1:]); line[0] {
		case 'p':
			p.pid, _ = strconv.Atoi(value)
		case 'c':
			p.command = value
		case 'n':
			local, _, _ := strings.Cut(value, "->")
			if strings.HasSuffix(local, fmt.Sprintf(":%d", port)) && !slices.Contains(found, p) {
				found = append(found, p)
			}
		}
	}
	return found
}
