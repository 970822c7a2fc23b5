//go:build linux

package job

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"slipway.dev/slipway/internal/installer/disk"
	"slipway.dev/slipway/internal/installer/disk/disktest"
	"slipway.dev/slipway/internal/installer/wire"
)

const mib = disktest.MiB

type files = map[string]string

var must = disktest.Must

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

// service stands in for the boot service.
type service struct {
	blobs map[string][]byte
	// hear is told of each step and each line.
	hear func(string)

	mu          sync.Mutex
	said        []string
	done, total int64
}

func (s *service) Doing(name string) { s.Log("doing " + name) }

func (s *service) Log(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.said = append(s.said, line); s.hear != nil {
		s.hear(line)
	}
}

func (s *service) Progress(done, total int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.done, s.total = done, total
}

func (s *service) open(_ context.Context, b wire.Blob) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(s.blobs[b.SHA256])), nil
}

// rig is a machine with one disk of interest.
type rig struct {
	*service
	t      *testing.T
	env    Env
	device string
}

func newRig(t *testing.T, sys, dev, device string) *rig {
	s := &service{blobs: map[string][]byte{}}
	return &rig{s, t, Env{Open: s.open, Report: s, Sys: sys, Dev: dev}, device}
}

func (r *rig) inspect() wire.Disk { return disk.Inspect(r.env.Sys, r.env.Dev, r.device) }

func (r *rig) job(actions ...wire.Action) wire.Job {
	return wire.Job{Stamp: wire.Stamp{Cluster: "home", Machine: "w1", Intent: "i-1"}, Disk: r.inspect(), Actions: actions}
}

func (r *rig) image(path string) wire.Action {
	blob, packed := disktest.Compress(r.t, disktest.Read(r.t, path))
	r.blobs[blob.SHA256] = packed
	return wire.Action{Name: "image", Image: &blob}
}

func (r *rig) archive(partition int, dest string, data []byte) wire.Action {
	blob := disktest.BlobOf(data)
	r.blobs[blob.SHA256] = data
	return wire.Action{Name: "archive", Partition: partition, Archive: &wire.Archive{Blob: blob, Path: dest}}
}

func (r *rig) wantUnfinished(o wire.Outcome, want string) {
	r.t.Helper()
	if o.Stamp != nil || o.Intent != "i-1" || !strings.Contains(o.Error, want) {
		r.t.Errorf("got %+v, want an error with %q", o, want)
	}
	if got := r.inspect().Stamp; got == nil || got.Intent != "i-1" || !got.Finished.IsZero() {
		r.t.Errorf("the stamp is %+v", got)
	}
}

func rigOnFile(t *testing.T) (r *rig, path string) {
	path = disktest.File(t, 16*mib)
	disktest.Partition(t, path, 512, "label: gpt; start=1MiB,size=4MiB")
	sys, dev := disktest.Machine(t, path, 512)
	return newRig(t, sys, dev, "/dev/vda"), path
}

func TestRefusedJobsWriteNothing(t *testing.T) {
	r, path := rigOnFile(t)
	before := disktest.Read(t, path)
	image := r.image(path)
	stale := r.job(image)
	stale.Disk.Digest = "sha256:00"
	badSeed := r.job(image)
	badSeed.Seed = []wire.File{{Path: "etc/hostname"}}
	damaged := r.archive(1, "/", tarOf(t, entry{name: "a", content: "one"}))
	r.blobs[damaged.Archive.Blob.SHA256][512] = 'O'
	file := &wire.File{Path: "/a"}
	for want, j := range map[string]wire.Job{
		"is not as it was":            stale,
		"not the absolute path":       badSeed,
		"of no kind that":             r.job(image, wire.Action{Name: "later"}),
		"name a partition":            r.job(image, wire.Action{Write: file}),
		"has an empty command":        r.job(image, wire.Action{Partition: 1, Exec: &wire.Exec{Commands: [][]string{{}}}}),
		"no partition 2, only [1]":    r.job(wire.Action{Partition: 2, Write: file}),
		"holds data of an unknown":    r.job(wire.Action{Partition: 1, Write: file}),
		"the download's checksum is":  r.job(damaged),
		"leads out of its folder":     r.job(r.archive(1, "/opt", tarOf(t, entry{name: "a/../../b"}))),
		"which must be tar or tar.gz": r.job(r.archive(1, "/", disktest.Noise(1, 2000))),
		"has only 16 MiB":             r.job(r.image(disktest.File(t, 17*mib))),
	} {
		if o := Run(t.Context(), j, r.env); o.Stamp != nil || !strings.Contains(o.Error, want) {
			t.Errorf("got %+v, want %q", o, want)
		}
		if !bytes.Equal(disktest.Read(t, path), before) {
			t.Fatalf("%s: the disk has changed", want)
		}
	}
}

func TestImageWithNoRoot(t *testing.T) {
	r, path := rigOnFile(t)
	r.wantUnfinished(Run(t.Context(), r.job(r.image(path)), r.env), "found no root file system: no partition has")
	if r.done != 16*mib || r.total != r.done {
		t.Errorf("progress ended at %d of %d", r.done, r.total)
	}
	disktest.Patch(t, path, mib+512+24, []byte("LVM2 001"))
	r.wantUnfinished(Run(t.Context(), r.job(r.image(path)), r.env), "can't look inside partition 1 (LVM)")
}

// stalled is a download that stops short of its end.
type stalled struct {
	ctx     context.Context
	reached func()
}

func (s stalled) Read([]byte) (int, error) {
	s.reached()
	<-s.ctx.Done()
	return 0, s.ctx.Err()
}

func TestStalledDownload(t *testing.T) {
	r, path := rigOnFile(t)
	action := r.image(path)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.env.Open = func(ctx context.Context, b wire.Blob) (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(bytes.NewReader(r.blobs[b.SHA256]), stalled{ctx, cancel})), nil
	}
	r.wantUnfinished(Run(ctx, r.job(action), r.env), `action "image": context canceled`)

	j := r.job(action)
	j.Timeout = time.Millisecond
	if got := Run(t.Context(), j, r.env).Error; got != `action "image": timed out: the actions together took longer than 1ms` {
		t.Error(got)
	}
	action.Timeout = time.Millisecond
	if got := Run(t.Context(), r.job(action), r.env).Error; got != `action "image": timed out: it took longer than 1ms` {
		t.Error(got)
	}
}

func TestOutputIsSplitIntoLines(t *testing.T) {
	var got []string
	eachLine(strings.NewReader("one\r\n10%\r90%\n"+strings.Repeat("x", 4097)+"\n\xffend"), func(line string) { got = append(got, line) })
	if want := "one|90%|" + strings.Repeat("x", 4096) + "|x|?end"; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}
