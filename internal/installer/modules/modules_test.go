//go:build linux

package modules

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/node/nodetest"
)

var tree = nodetest.Tree{
	"modules.dep": `kernel/nvme.ko.xz: kernel/nvme-core.ko.xz kernel/auth.ko
kernel/nvme-core.ko.xz: kernel/auth.ko
kernel/auth.ko:
kernel/ext4.ko.zst:
kernel/crc-fast.ko:
kernel/crc-slow.ko:
kernel/core.ko.gz:
kernel/en.ko: kernel/core.ko.gz
kernel/board.ko:
`,
	"modules.alias": `# Aliases extracted from modules themselves.
alias pci:v*d*sv*sd*bc01sc08i02* nvme
alias pci:v0000144Dd0000A808sv*sd*bc*sc*i* nvme
alias usb:v0BDAp815[2-3]d* en
alias dmi*:svnAcme*:pn*X1:* board
alias fs-ext4 ext4
alias crc32c crc_fast
alias crc32c crc_slow
`,
	"modules.softdep": "softdep ext4 pre: crc32c absent\nsoftdep core post: en\nsoftdep board auth\n",
	"modules.builtin": "kernel/virtio-pci.ko\n",
}

const nvmeAlias = "pci:v0000144Dd0000A808sv0000144Dsd0000A801bc01sc08i02"

type fakeKernel struct {
	mu     sync.Mutex
	loaded []string
	refuse map[string]error
}

func (k *fakeKernel) loader(t *testing.T, cmdline string) *Loader {
	l, err := newLoader(nodetest.Make(t, tree), cmdline, func(file, options string) error {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.loaded = append(k.loaded, strings.TrimSpace(nameOf(file)+" "+options))
		return k.refuse[nameOf(file)]
	})
	nodetest.Must(t, err)
	return l
}

func TestLoad(t *testing.T) {
	for _, c := range []struct{ request, cmdline, refused, loaded, err string }{
		{request: nvmeAlias, loaded: "auth,nvme_core,nvme"},
		{request: "pci:v00001B36d00000010sv0sd0bc01sc08i02", loaded: "auth,nvme_core,nvme"},
		{request: "dmi:bd04/01/2014:svnAcme:pnA/X1:", loaded: "board"},
		{request: "usb:v0BDAp8153d3000", loaded: "core,en"},
		{request: "core", loaded: "core,en"},
		{request: "virtio_pci"},
		{request: "fs-ext4", refused: "crc_fast", loaded: "crc_fast,crc_slow,ext4"},
		{request: "crc32c", refused: "crc_fast", loaded: "crc_fast,crc_slow"},
		{request: "nvme-core", cmdline: `root=a.b nvme-core.a=1 nvme_core.b="x y"` + "\n", loaded: `auth,nvme_core a=1 b="x y"`},
		{request: "ext4", cmdline: "modprobe.blacklist=en,crc-fast", loaded: "crc_slow,ext4"},
		{request: "usb:v0BDAp8154d3000", err: "the installer has no module for usb:v0BDAp8154d3000"},
		{request: "en", refused: "core en", loaded: "core,en", err: "load en: it needs core: no such device"},
	} {
		k := &fakeKernel{refuse: map[string]error{}}
		for name := range strings.FieldsSeq(c.refused) {
			k.refuse[name] = unix.ENODEV
		}
		var got string
		if err := k.loader(t, c.cmdline).Load(c.request); err != nil {
			got = err.Error()
		}
		nodetest.Equal(t, []string{c.request, c.loaded, c.err}, []string{c.request, strings.Join(k.loaded, ","), got})
	}
}

func TestModulesOfAnotherKernelAreNamed(t *testing.T) {
	if _, err := newLoader(t.TempDir(), "", nil); err == nil || !strings.Contains(err.Error(), "same slipway installer build") {
		t.Errorf("got %v", err)
	}
}

func TestUnpack(t *testing.T) {
	want := bytes.Repeat([]byte("module"), 1000)
	for ending, pack := range map[string]func(io.Writer) (io.WriteCloser, error){
		".xz":  func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) },
		".zst": func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
		".gz":  func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
	} {
		var packed bytes.Buffer
		w, err := pack(&packed)
		nodetest.Must(t, err)
		_, err = w.Write(want)
		nodetest.Must(t, err)
		nodetest.Must(t, w.Close())
		if _, err := unpack(bytes.NewReader(packed.Bytes()[:packed.Len()-5]), codecs[ending]); err == nil {
			t.Errorf("%s: a part of a file was accepted", ending)
		}
		got, err := unpack(&packed, codecs[ending])
		nodetest.Must(t, err)
		nodetest.Equal(t, string(want), string(got))
	}
}

func TestUnpackXZWithABranchFilter(t *testing.T) {
	// printf module | xz --check=crc32 --x86 --lzma2=dict=1MiB
	packed, err := base64.StdEncoding.DecodeString("/Td6WFoAAAFpIt42AgEEACEBEACLIW9JAQAFbW9kdWxlAAAAKCYkDAABGgbF6sh5kEKZDQEAAAAAAVla")
	nodetest.Must(t, err)
	got, err := unpack(bytes.NewReader(packed), "xz")
	nodetest.Must(t, err)
	nodetest.Equal(t, "module", string(got))
}

func TestDevicesGetTheirDriversOnce(t *testing.T) {
	k := &fakeKernel{refuse: map[string]error{"board": unix.ENODEV, "en": unix.EIO}}
	log := make(chan string, 10)
	w := newWatcher(k.loader(t, ""), nodetest.Make(t, nodetest.Tree{
		"bus/pci/devices/a/uevent": "PCI_CLASS=10802\nMODALIAS=" + nvmeAlias + "\n",
		"bus/pci/devices/b/uevent": "MODALIAS=pci:v1d2sv3sd4bc01sc08i02\n",
		"class/dmi/id/uevent":      "MODALIAS=dmi:svnAcme:pnX1:\n",
	}), func(line string) { log <- line })
	w.scan()
	w.event([]string{"ACTION=remove", "MODALIAS=fs-ext4"})
	w.event([]string{"ACTION=add", "SUBSYSTEM=usb", "MODALIAS=usb:v0BDAp8152d1"})
	for w.unsettled(time.Now().Add(time.Hour)) != "" {
		time.Sleep(time.Millisecond)
	}
	nodetest.Equal(t, []string{"auth", "board", "core", "en", "nvme", "nvme_core"}, slices.Sorted(slices.Values(k.loaded)))
	nodetest.Equal(t, 2, len(log))
	nodetest.Equal(t, []string{"load en: input/output error", "loaded the driver nvme"}, slices.Sorted(slices.Values([]string{<-log, <-log})))
}

func TestWhatSettlingWaitsFor(t *testing.T) {
	const sda = "block/sda/device"
	for _, c := range []struct {
		sys   nodetest.Tree
		still time.Duration
		want  string
	}{
		{nodetest.Tree{sda: ""}, quiet / 2, "more disks"},
		{nodetest.Tree{sda: ""}, quiet, ""},
		{nodetest.Tree{"block/vda/device": "", "class/nvme/nvme0/state": "live\n"}, quiet, ""},
		{nodetest.Tree{sda: "", "class/nvme/nvme0/state": "connecting\n"}, time.Hour, "the controller nvme0"},
		{nodetest.Tree{sda: "", "class/sas_host/host0": ""}, quiet, "more disks"},
		{nodetest.Tree{sda: "", "bus/usb/drivers/usb-storage/1-1:1.0": ""}, quiet, "more disks"},
		{nodetest.Tree{sda: "", "class/sas_host/host0": ""}, quietSlowBus, ""},
		{nodetest.Tree{"block/sr0/device": "", "block/loop0/size": ""}, quietSlowBus, "a first disk"},
		{nodetest.Tree{}, quietNoDisk, ""},
	} {
		w := newWatcher(nil, nodetest.Make(t, c.sys), nil)
		if got := w.unsettled(w.changed.Add(c.still)); got != c.want {
			t.Errorf("%v after %s: got %q, want %q", c.sys, c.still, got, c.want)
		}
	}
}
