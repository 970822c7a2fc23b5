package server

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"slipway.dev/slipway/lab/internal/host"
)

func TestMediaIsReadInRanges(t *testing.T) {
	image := make([]byte, 2*mediaChunk+5)
	_, _ = rand.Read(image)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/whole":
			r.Header.Del("Range")
		case "/stuck":
			r.Header.Set("Range", fmt.Sprint("bytes=0-", mediaChunk-1))
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(image))
	}))
	defer web.Close()

	for url, want := range map[string]string{
		web.URL + "/good": "<nil>", web.URL + "/whole": "not 206", web.URL + "/stuck": `got the range "bytes 0-`, "": "empty",
	} {
		path := filepath.Join(t.TempDir(), mediaFile)
		err := fetchMedia(t.Context(), url, path)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", url, err, want)
		}
		if got, _ := os.ReadFile(path); err == nil && !bytes.Equal(got, image) {
			t.Errorf("%s: saved %d bytes that are not the image", url, len(got))
		}
	}
}

func TestChassisSpeaksAsIPMISimExpects(t *testing.T) {
	for command, want := range map[string]string{
		"get power": "status power:1\n", "get boot": "status boot:pxe\n", "set power 0": "off ", "set reset 1": "reset ",
		"set boot cdrom": "once/cd ", "set boot default": "once/disk ", "set boot bios": `the chassis cannot "set boot bios"`,
	} {
		var got strings.Builder
		err := chassis(&got, strings.Fields(command), func(r Request) (Status, error) {
			got.WriteString(string(r) + " ")
			return Status{On: true, Once: Network}, nil
		})
		if err != nil {
			got.WriteString(err.Error())
		}
		if got.String() != want {
			t.Errorf("%s: got %q, want %q", command, got.String(), want)
		}
	}
}

func TestShutdownGivesItsCause(t *testing.T) {
	const start = `{"QMP": {}} {"return": {}} {"event": "RESUME"}`
	for messages, want := range map[string]string{
		start: "", start + `{"event": "SHUTDOWN", "data": {"guest": true, "reason": "guest-reset"}}`: "guest-reset",
	} {
		monitor := struct {
			io.Reader
			io.Writer
		}{strings.NewReader(messages), io.Discard}
		if got := awaitShutdown(monitor); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTriggerFiresOnceOnSplitText(t *testing.T) {
	var firedAt []int
	var i int
	w := &trigger{text: "abc", fire: func() { firedAt = append(firedAt, i) }}
	for _, piece := range []string{"xxab", "xa", "b", "cx", "abc"} {
		fmt.Fprint(w, piece)
		i++
	}
	if fmt.Sprint(firedAt) != "[3]" {
		t.Errorf("fired at the pieces %v", firedAt)
	}
}

func TestDevicesComeInOrder(t *testing.T) {
	s := Server{Host: host.Host{Name: "w1", Station: 21}, Options: Options{Firmware: UEFI, TwoDisks: true}}
	for first, wants := range map[Device][]string{
		Network: {"00:15,bootindex=0,romfile= ", "serial=w1-1 ", "serial=w1-0,bootindex=1"},
		Disk:    {"00:15,bootindex=2,romfile= ", "serial=w1-1 ", "serial=w1-0,bootindex=0"},
		CD:      {"00:15,bootindex=2,romfile= ", "serial=w1-0,bootindex=1", "drive=cd,bootindex=0"},
	} {
		all := strings.Join(s.qemuArgs(first), " ")
		rest, found := all, false
		for _, want := range wants {
			if _, rest, found = strings.Cut(rest, want); !found {
				t.Errorf("from %s: %q is missing or too early in %s", first, want, all)
			}
		}
	}
}
