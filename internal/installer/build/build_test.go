package build

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/netboot/iso"
)

func TestTheInitramfs(t *testing.T) {
	i := built(t, usual(t, "amd64"))
	shipped := debianKernel("amd64").renamed("usr/lib/", "lib/")
	wantPlain := files{"lib/firmware/x.bin.xz": pack(".xz", "xz")}
	for _, file := range []string{"drivers/net/ethernet/acme/fast-nic.ko.xz", "lib/mid-layer.ko.zst", "lib/base.ko.gz", "arch/x86/crypto/sum-simd.ko.xz", "lib/late.ko.xz"} {
		wantPlain[modDir+"kernel/"+file] = shipped[modDir+"kernel/"+file]
	}
	wantPacked := files{
		"init":                            object("amd64", "node"),
		"dev/console":                     "",
		modDir + "kernel/fs/ext4/ext4.ko": shipped[modDir+"kernel/fs/ext4/ext4.ko"],
		modDir + "modules.builtin":        shipped[modDir+"modules.builtin"],
		modDir + "modules.softdep":        "softdep ext4 pre: crypto-sum post: late absent\n",
		modDir + "modules.alias":          "alias crypto-sum sum_simd\nalias pci:v00001234d* fast_nic\nalias of:N*T*Cacme,fast fast_nic\n",
		modDir + "modules.dep": `kernel/arch/x86/crypto/sum-simd.ko.xz:
kernel/drivers/net/ethernet/acme/fast-nic.ko.xz: kernel/lib/mid-layer.ko.zst kernel/lib/base.ko.gz
kernel/fs/ext4/ext4.ko:
kernel/lib/base.ko.gz:
kernel/lib/late.ko.xz:
kernel/lib/mid-layer.ko.zst: kernel/lib/base.ko.gz
`,
		"lib/firmware/acme/a.bin":     "lower",
		"lib/firmware/acme/rev-1.bin": "one",
		"lib/firmware/acme/rev-2.bin": "two",
		"lib/firmware/old/b.bin":      "moved",
		"lib/firmware/same.bin":       link + "/lib/firmware/acme/a.bin",
		"lib/firmware/z.bin":          "zstd",
	}
	plain, packed := unpack(t, i)
	if diff := cmp.Diff([]files{wantPlain, wantPacked}, []files{plain, packed}); diff != "" {
		t.Error(diff)
	}
	if i.Kernel != release || len(i.Warnings) > 0 || i.NodeSHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(packed["init"]))) {
		t.Errorf("got %+v", i)
	}
}

func TestEachArchitectureGetsItsOwn(t *testing.T) {
	for arch, want := range map[string]string{
		"amd64": "initrd.img installer.iso ipxe.efi manifest.json snponly.efi undionly.kpxe vmlinuz",
		"arm64": "initrd.img installer.iso ipxe.efi manifest.json vmlinuz",
	} {
		i := built(t, usual(t, arch))
		if got := listing(i.Dir); got != want {
			t.Errorf("%s: got %s", arch, got)
		}
		if content(i, fullEFI) != efiProgram(arch, "full") || content(i, Kernel) != efiProgram(arch, "Linux") {
			t.Errorf("%s: iPXE or the kernel differs", arch)
		}
		plain, _ := unpack(t, i)
		if _, has := plain[modDir+"kernel/drivers/clk/clk-board.ko.xz"]; has != (arch == "arm64") {
			t.Errorf("%s: has a board's clock driver: %v", arch, has)
		}
		check(must(iso.Open(filepath.Join(i.Dir, ISO))).Close())
	}
}

// Every way to deliver the same files must give the same bytes.
func TestFormatsAndLayoutsAgree(t *testing.T) {
	const arch = "arm64"
	want := built(t, usual(t, arch)).Files
	kernel, ipxe, firmware := debianKernel(arch), debianIPXE(), someFirmware()
	all := kernel.with(ipxe, firmware)
	ubuntu := kernel.renamed("usr/lib/", "lib/")
	fedora := ubuntu.renamed("boot/vmlinuz-"+release, modDir+"vmlinuz", "boot/config-"+release, modDir+"config")
	fedoraIPXE := files{"usr/share/ipxe/arm64-efi/ipxe.efi": efiProgram(arch, "full"), "usr/share/ipxe/ipxe-x86_64.efi": efiProgram("amd64", "full")}
	older := kernel.renamed(release, "6.2.10-test")
	foreign := debianKernel("amd64").renamed(release, "7.0.0-test")

	cases := map[string]func(*testing.T) Inputs{
		"ubuntu": func(t *testing.T) Inputs {
			image := files{"boot/vmlinuz-" + release: pack(".gz", efiProgram(arch, "Linux"))}
			linked := files{"boot/ipxe-arm64.efi": efiProgram(arch, "full"), "usr/lib/ipxe/ipxe-arm64.efi": link + "../../../boot/ipxe-arm64.efi"}
			return inputs(t, arch, image.deb(""), ubuntu.without("vmlinuz").without("drivers").deb(".zst"), ubuntu.without("boot").deb(".zst"), linked.deb(".zst"), firmware.deb(".zst"))
		},
		"system": func(t *testing.T) Inputs {
			in := inputs(t, arch)
			in.Root = all.with(older, foreign, files{"lib": link + "usr/lib"}).onDisk(t)
			check(SystemHas(in.Root, arch))
			return in
		},
		"a file twice": func(t *testing.T) Inputs {
			return inputs(t, arch, files{"lib/firmware/acme/a.bin": "earlier"}.deb(""), all.deb(""))
		},
	}
	for _, suffix := range []string{"", ".gz", ".xz", ".zst"} {
		cases["deb"+suffix] = func(t *testing.T) Inputs { return inputs(t, arch, all.deb(suffix)) }
		cases["rpm"+suffix] = func(t *testing.T) Inputs {
			return inputs(t, arch, fedora.rpm(suffix), fedoraIPXE.rpm(suffix), firmware.rpm(suffix))
		}
	}
	cases["dpkg-deb"] = func(t *testing.T) Inputs {
		root := all.with(files{"DEBIAN/control": "Package: all\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n"}).onDisk(t)
		// Its name comes first, so the archive has the other as a hard link.
		check(os.Link(root+"/usr/lib/firmware/acme/rev-1.bin", root+"/usr/lib/firmware/acme/0"))
		in := inputs(t, arch, "")
		if out, err := exec.Command(tool(t, "dpkg-deb"), "--nocheck", "-z1", "--build", root, in.Packages[0]).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return in
	}
	for name, in := range cases {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, built(t, in(t)).Files); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTheKernelsConfigChoosesCodecs(t *testing.T) {
	for _, c := range []struct{ config, magic, firmware string }{
		{"", gzipMagic, "x.bin z.bin"},
		{"CONFIG_RD_GZIP=y\nCONFIG_FW_LOADER_COMPRESS=y\n", gzipMagic, "x.bin.xz z.bin"},
		{"CONFIG_RD_ZSTD=y\nCONFIG_FW_LOADER_COMPRESS=y\n# CONFIG_FW_LOADER_COMPRESS_XZ is not set\nCONFIG_FW_LOADER_COMPRESS_ZSTD=y\n", zstdMagic, "x.bin z.bin.zst"},
		{"# CONFIG_RD_GZIP is not set\n", "070701", "x.bin z.bin"},
	} {
		all := debianKernel("amd64").with(debianIPXE(), someFirmware(), files{"boot/config-" + release: c.config})
		i := built(t, inputs(t, "amd64", all.deb("")))
		if _, second, _ := strings.Cut(content(i, Initrd), "TRAILER!!!\x00\x00\x00\x00"); !strings.HasPrefix(second, c.magic) {
			t.Errorf("%q: the second archive starts with %.6q", c.config, second)
		}
		plain, packed := unpack(t, i)
		for name := range strings.FieldsSeq(c.firmware) {
			if plain.with(packed)["lib/firmware/"+name] == "" {
				t.Errorf("%q: no %s", c.config, name)
			}
		}
	}
}

func TestWarningsLast(t *testing.T) {
	all := debianKernel("amd64").without("ext4").with(debianIPXE(),
		files{"boot/config-" + release: "# CONFIG_EFI_GENERIC_STUB_INITRD_CMDLINE_LOADER is not set\n"})
	i := must(Open(built(t, inputs(t, "amd64", all.deb(""))).Dir))
	for _, want := range []string{"has no ext4;", "no firmware", "no ISO"} {
		if !strings.Contains(strings.Join(i.Warnings, "\n"), want) {
			t.Errorf("no %q in %q", want, i.Warnings)
		}
	}
	if _, ok := i.Path(ISO); ok {
		t.Error("there is an ISO")
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	kernel, ipxe := debianKernel("amd64"), debianIPXE()
	all := kernel.with(ipxe)
	ext4 := "usr/" + modDir + "kernel/fs/ext4/ext4.ko"
	of := func(p string) Inputs { return inputs(t, "amd64", p) }
	node := func(path string) Inputs { in := of(all.deb("")); in.Node = path; return in }
	flipped := func(s string) string { b := []byte(s); b[len(b)*2/3] ^= 0xff; return string(b) }
	dynamic := []byte(object("amd64"))
	le.PutUint64(dynamic[32:], 64) // a program header, of type PT_INTERP
	copy(dynamic[54:], []byte{56, 0, 1})
	dynamic[64] = 3

	earlier := built(t, usual(t, "amd64"))
	for n, c := range []struct {
		in   Inputs
		want string
	}{
		{Inputs{Arch: "riscv64"}, "not amd64 or arm64"},
		{inputs(t, "amd64"), "either packages or"},
		{Inputs{Arch: "amd64", Root: t.TempDir(), Packages: []string{"x"}}, "either packages or"},
		{node(save(t, object("arm64"))), "is for arm64; use slipway-node-linux-amd64"},
		{node(save(t, "#!/bin/sh\n")), "not a whole Linux program"},
		{node(save(t, string(dynamic))), "CGO_ENABLED=0"},
		{node(t.TempDir() + "/none"), "read slipway-node"},
		{of(""), "neither a .deb nor an .rpm"},
		{of("<html>Not found</html>"), "neither a .deb nor an .rpm"},
		{of(debOf("other", "")), "no data.tar"},
		{of(strings.Replace(all.deb(""), "4         `", "-4        `", 1)), "malformed"},
		{of(flipped(all.deb(".xz"))), "download it again"},
		{of(flipped(all.deb(".gz"))), "download it again"},
		{of(flipped(all.rpm(".zst"))), "download it again"},
		{of(debOf("data.tar", all.tar()[:520])), "unexpected EOF"},
		{of(all.with(files{"../../escape": "x"}).deb("")), "climbs out"},
		{of(all.with(files{"boot/../../escape": "x"}).rpm("")), "climbs out"},
		{of(ipxe.deb("")), "hold no kernel"},
		{of(kernel.deb("")), "no iPXE for amd64"},
		{of(all.without(".ko").deb("")), "modules are missing"},
		{of(all.without("base").deb("")), "needs base"},
		{of(all.with(kernel.renamed(release, "6.1")).deb("")), "several kernels (6.12.9-test, 6.1)"},
		{of(debianKernel("arm64").with(ipxe).deb("")), "it is for arm64, not amd64"},
		{of(all.with(files{"boot/vmlinuz-" + release: "text"}).deb("")), "not a kernel that UEFI can start"},
		{of(all.with(files{ext4: object("arm64")}).deb("")), "ext4.ko of kernel 6.12.9-test: it is for arm64"},
		{of(all.with(files{ext4: all[ext4][:100]}).deb("")), "module kernel/fs/ext4/ext4.ko"},
		{of(all.with(files{"lib/firmware/z.bin.zst": zstdMagic + "junk"}).deb("")), "firmware z.bin.zst"},
	} {
		t.Run(fmt.Sprint(n, c.want), func(t *testing.T) {
			_, err := Build(t.Context(), c.in, earlier.Dir, nil)
			wantError(t, err, c.want)
			if diff := cmp.Diff(earlier, must(Open(earlier.Dir))); diff != "" || listing(filepath.Dir(earlier.Dir)) != "out" {
				t.Errorf("it left %s\n%s", listing(filepath.Dir(earlier.Dir)), diff)
			}
		})
	}
}

func TestNamesThatDifferOnlyInCase(t *testing.T) {
	firmware := files{"lib/firmware/acme/rev-a.bin": "lower", "lib/firmware/acme/rev-A.bin": "upper"}
	_, packed := unpack(t, built(t, inputs(t, "amd64", debianKernel("amd64").with(debianIPXE(), firmware).deb(""))))
	for name, want := range firmware {
		if packed[name] != want {
			t.Errorf("%s is %q", name, packed[name])
		}
	}
}

func TestSystemHasSaysWhatIsMissing(t *testing.T) {
	all := debianKernel("amd64").with(debianIPXE())
	wantError(t, SystemHas(t.TempDir()+"/none", "amd64"), "no such file")
	wantError(t, SystemHas(t.TempDir(), "amd64"), "has no kernel")
	wantError(t, SystemHas(all.onDisk(t), "arm64"), "it is for amd64, not arm64")
	wantError(t, SystemHas(all.without("ipxe").onDisk(t), "amd64"), "no iPXE")
	wantError(t, SystemHas(all.without(".ko").onDisk(t), "amd64"), "modules are missing")

	root := all.renamed("usr/lib/modules", "lib/modules").onDisk(t)
	if err := SystemHas(root, "amd64"); err != nil {
		t.Error(err)
	}
	if os.Geteuid() != 0 {
		check(os.Chmod(root+"/boot/vmlinuz-"+release, 0))
		wantError(t, SystemHas(root, "amd64"), "run as root")
	}
}
