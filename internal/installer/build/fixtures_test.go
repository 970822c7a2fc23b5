package build

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cavaliergopher/cpio"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// files maps names to contents, or to link+target.
type files map[string]string

const (
	link    = "-> "
	release = "6.12.9-test"
	modDir  = "lib/modules/" + release + "/"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func tool(t *testing.T, name string) string {
	t.Helper()
	for _, name := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	absent(t, name+" is not installed")
	return ""
}

func absent(t *testing.T, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

func pack(suffix, data string) string {
	var b bytes.Buffer
	var w io.WriteCloser
	switch suffix {
	case ".gz":
		w = gzip.NewWriter(&b)
	case ".xz":
		w = must(xz.WriterConfig{DictCap: 4096, BlockSize: 4096}.NewWriter(&b))
	case ".zst":
		w = must(zstd.NewWriter(&b, zstd.WithWindowSize(1<<16), zstd.WithEncoderConcurrency(1)))
	default:
		return data
	}
	must(io.WriteString(w, data))
	check(w.Close())
	return b.String()
}

// object is an ELF file with a .modinfo section.
func object(arch string, modinfo ...string) string {
	const names = "\x00.modinfo\x00.shstrtab\x00"
	info := strings.Join(modinfo, "\x00") + "\x00"
	machine := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch]
	b := must(binary.Append(nil, le, elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_REL), Machine: uint16(machine), Version: 1,
		Ehsize: 64, Shoff: 64, Shentsize: 64, Shnum: 3, Shstrndx: 2,
	}))
	b = must(binary.Append(b, le, []elf.Section64{
		{},
		{Name: 1, Type: uint32(elf.SHT_PROGBITS), Off: uint64(256 + len(names)), Size: uint64(len(info))},
		{Name: 10, Type: uint32(elf.SHT_STRTAB), Off: 256, Size: uint64(len(names))},
	}))
	return string(b) + names + info + "~Module signature appended~\n"
}

func efiProgram(arch, text string) string {
	machine := map[string]string{"amd64": "\x64\x86", "arm64": "\x64\xaa"}[arch]
	return "MZ" + string(make([]byte, 0x3a)) + "\x40\x00\x00\x00PE\x00\x00" + machine + text
}

// debianKernel has Debian's layout, with modules in every codec.
func debianKernel(arch string) files {
	f := files{
		"boot/vmlinuz-" + release:           efiProgram(arch, "Linux"),
		"boot/config-" + release:            "CONFIG_RD_ZSTD=y\nCONFIG_FW_LOADER_COMPRESS=y\nCONFIG_FW_LOADER_COMPRESS_XZ=y\n# CONFIG_FW_LOADER_COMPRESS_ZSTD is not set\n",
		"usr/" + modDir + "modules.builtin": "kernel/sd_mod.ko\nkernel/nvme.ko\nkernel/ahci.ko\nkernel/bonding.ko\nkernel/8021q.ko\nkernel/vfat.ko\nkernel/efivarfs.ko\n",
	}
	for file, info := range map[string][]string{
		"drivers/net/ethernet/acme/fast-nic.ko.xz": {"depends=mid-layer,base,nvme", "alias=pci:v00001234d*", "alias=of:N*T*Cacme,fast",
			"firmware=acme/a.bin", "firmware=acme/rev-*.bin", "firmware=old/b.bin", "firmware=same.bin", "firmware=absent.bin",
			"firmware=x.bin", "firmware=z.bin", "firmware=loop.bin", "firmware=out.bin", "firmware=../../init"},
		"lib/mid-layer.ko.zst":                          {"depends=base"},
		"lib/base.ko.gz":                                {"depends="},
		"fs/ext4/ext4.ko":                               {"softdep=pre: crypto-sum post: late absent"},
		"arch/x86/crypto/sum-simd.ko.xz":                {"alias=crypto-sum"},
		"lib/late.ko.xz":                                nil,
		"crypto/unused.ko.xz":                           {"alias=crypto-unused"},
		"drivers/net/wireless/wifi.ko.xz":               {"depends=base", "firmware=wifi.bin"},
		"drivers/net/ethernet/mellanox/mlxsw/big.ko.xz": nil,
		"drivers/clk/clk-board.ko.xz":                   nil,
	} {
		f["usr/"+modDir+"kernel/"+file] = pack(filepath.Ext(file), object(arch, info...))
	}
	return f
}

func debianIPXE() files {
	return files{
		"usr/lib/ipxe/ipxe-amd64.efi": efiProgram("amd64", "full"),
		"usr/lib/ipxe/ipxe-arm64.efi": efiProgram("arm64", "full"),
		"usr/lib/ipxe/ipxe.efi":       link + "ipxe-amd64.efi",
		"usr/lib/ipxe/snponly.efi":    efiProgram("amd64", "snp"),
		"usr/lib/ipxe/undionly.kpxe":  "undi",
	}
}

func someFirmware() files {
	return files{
		"usr/lib/firmware/acme/a.bin":             "lower",
		"usr/lib/firmware/acme/rev-1.bin":         "one",
		"usr/lib/firmware/acme/rev-2.bin":         "outdated",
		"usr/lib/firmware/updates/acme/rev-2.bin": "two",
		"usr/lib/firmware/new/b.bin":              "moved",
		"usr/lib/firmware/old":                    link + "new",
		"usr/lib/firmware/same.bin":               link + "/lib/firmware/acme/a.bin",
		"usr/lib/firmware/x.bin.xz":               pack(".xz", "xz"),
		"usr/lib/firmware/z.bin.zst":              pack(".zst", "zstd"),
		"usr/lib/firmware/loop.bin":               link + "loop.bin",
		"usr/lib/firmware/out.bin":                link + "../../../../../../../../../../etc/passwd",
		"usr/lib/firmware/wifi.bin":               "wifi",
	}
}

func (f files) names() []string { return slices.Sorted(maps.Keys(f)) }

func (f files) with(others ...files) files {
	all := maps.Clone(f)
	for _, other := range others {
		maps.Copy(all, other)
	}
	return all
}

func (f files) without(part string) files {
	rest := maps.Clone(f)
	maps.DeleteFunc(rest, func(name, _ string) bool { return strings.Contains(name, part) })
	return rest
}

func (f files) renamed(pairs ...string) files {
	moved := files{}
	for name, content := range f {
		moved[strings.NewReplacer(pairs...).Replace(name)] = content
	}
	return moved
}

func (f files) tar() string {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, name := range f.names() {
		if target, ok := strings.CutPrefix(f[name], link); ok {
			check(w.WriteHeader(&tar.Header{Name: "./" + name, Typeflag: tar.TypeSymlink, Linkname: target}))
			continue
		}
		check(w.WriteHeader(&tar.Header{Name: "./" + name, Size: int64(len(f[name]))}))
		must(io.WriteString(w, f[name]))
	}
	check(w.Close())
	return b.String()
}

func (f files) deb(suffix string) string { return debOf("data.tar"+suffix, pack(suffix, f.tar())) }

func debOf(name, payload string) string {
	deb := "!<arch>\n"
	for _, m := range [][2]string{{"debian-binary", "2.0\n"}, {"control.tar", "odd"}, {name, payload}} {
		deb += fmt.Sprintf("%-48s%-10d`\n%s%s", m[0], len(m[1]), m[1], "\n"[:len(m[1])%2])
	}
	return deb
}

func (f files) rpm(suffix string) string {
	var b bytes.Buffer
	w := cpio.NewWriter(&b)
	for _, name := range f.names() {
		content, isLink := strings.CutPrefix(f[name], link)
		h := &cpio.Header{Name: "./" + name, Mode: 0o644, Size: int64(len(content))}
		if isLink {
			h.Mode |= cpio.TypeSymlink
		}
		check(w.WriteHeader(h))
		must(io.WriteString(w, content))
	}
	check(w.Close())
	header := "\x8e\xad\xe8\x01\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x03" + string(make([]byte, 19))
	return "\xed\xab\xee\xdb" + string(make([]byte, 92)) + header + "\x00\x00\x00\x00\x00" + header + pack(suffix, b.String())
}

func (f files) onDisk(t *testing.T) string {
	root := t.TempDir()
	for name, content := range f {
		path := filepath.Join(root, name)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, link); ok {
			check(os.Symlink(target, path))
		} else {
			check(os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return root
}

func save(t *testing.T, content string) string {
	return filepath.Join(files{"file": content}.onDisk(t), "file")
}

func inputs(t *testing.T, arch string, packages ...string) Inputs {
	in := Inputs{Arch: arch, Node: save(t, object(arch, "node"))}
	for _, p := range packages {
		in.Packages = append(in.Packages, save(t, p))
	}
	return in
}

func usual(t *testing.T, arch string) Inputs {
	return inputs(t, arch, debianKernel(arch).deb(".xz"), debianIPXE().deb(".zst"), someFirmware().deb(".gz"))
}

func built(t *testing.T, in Inputs) *Installer {
	t.Helper()
	i, err := Build(t.Context(), in, filepath.Join(t.TempDir(), "out"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return i
}

func content(i *Installer, name string) string {
	path, _ := i.Path(name)
	data, _ := os.ReadFile(path)
	return string(data)
}

// unpack reads the initramfs as the kernel does, which makes no folder by itself.
func unpack(t *testing.T, i *Installer) (plain, packed files) {
	t.Helper()
	folders := map[string]bool{".": true}
	read := func(r io.Reader) files {
		f := files{}
		for archive := cpio.NewReader(r); ; {
			h, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return f
			}
			check(err)
			if !folders[filepath.Dir(h.Name)] {
				t.Errorf("%s comes before its folder", h.Name)
			}
			switch {
			case h.Mode.IsDir():
				folders[h.Name] = true
			case h.Linkname != "":
				f[h.Name] = link + h.Linkname
			default:
				f[h.Name] = string(must(io.ReadAll(archive)))
			}
		}
	}
	r := strings.NewReader(content(i, Initrd))
	plain = read(r)
	return plain, read(bytes.NewReader(must(decodeAll(bytes.TrimLeft(must(io.ReadAll(r)), "\x00")))))
}

func listing(dir string) string {
	var names []string
	for _, e := range must(os.ReadDir(dir)) {
		names = append(names, e.Name())
	}
	return strings.Join(names, " ")
}
