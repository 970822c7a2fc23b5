package tftp

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// download runs a real client, whose command line has PORT, NAME and OUT filled in.
func download(t *testing.T, command string, server *net.UDPAddr, size int) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	args := strings.Fields(command)
	for i, arg := range args {
		args[i] = strings.NewReplacer("PORT", fmt.Sprint(server.Port), "NAME", fmt.Sprint(size), "OUT", out, "_", " ").Replace(arg)
	}
	if _, err := exec.LookPath(args[0]); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if text, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	if got, err := os.ReadFile(out); err != nil || !bytes.Equal(got, content(size)) {
		t.Errorf("got %d bytes that differ from the %d served, %v", len(got), size, err)
	}
}

var realClients = map[string]string{
	"curl":            "curl -qsS --noproxy * -o OUT --tftp-blksize 9000 tftp://127.0.0.1:PORT/NAME",
	"curl, bare":      "curl -qsS --noproxy * -o OUT --tftp-no-options tftp://127.0.0.1:PORT/NAME",
	"atftp":           "atftp -g -r NAME -l OUT --option tsize_0 127.0.0.1 PORT",
	"atftp, windowed": "atftp -g -r NAME -l OUT --option blksize_1468 --option windowsize_8 127.0.0.1 PORT",
}

func TestRealClients(t *testing.T) {
	for name, command := range realClients {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, 0)
			for _, size := range []int{0, 1, 512, 8 * 1468, 300_000} {
				download(t, command, s.addr, size)
				s.ended(t, "<nil>")
			}
		})
	}
}

// lossyLink relays one transfer, and drops and doubles packets both ways once that has begun.
func lossyLink(t *testing.T, server *net.UDPAddr) (front *net.UDPAddr, lost *atomic.Int32) {
	conn, lost := loopback(t), new(atomic.Int32)
	go func() {
		random := rand.New(rand.NewPCG(1, 2))
		var client *net.UDPAddr
		buf := make([]byte, 2000)
		for count := 0; ; count++ {
			n, from, err := conn.ReadFromUDP(buf)
			if err != nil {
				return
			}
			if client == nil {
				client = from
			}
			to := server
			if from.Port != client.Port {
				server, to = from, client
			}
			copies := 1
			if roll := random.IntN(20); count > 3 && roll < 2 {
				copies = 2 * roll
				lost.Add(int32(1 - roll))
			}
			for range copies {
				_, _ = conn.WriteToUDP(buf[:n], to)
			}
		}
	}()
	return conn.LocalAddr().(*net.UDPAddr), lost
}

func TestRealClientsOnALossyLink(t *testing.T) {
	for _, name := range []string{"curl, bare", "atftp", "atftp, windowed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			front, lost := lossyLink(t, start(t, 100*time.Millisecond).addr)
			download(t, realClients[name], front, 100_000)
			if lost.Load() == 0 {
				t.Error("the link lost nothing")
			}
		})
	}
}
