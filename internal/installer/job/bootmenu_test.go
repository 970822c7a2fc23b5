//go:build linux

package job

import (
	"io"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/installer/wire"
)

const withSubmenu = `
if [ -s $prefix/grubenv ]; then
  load_env
fi
if [ "${next_entry}" ] ; then
   set default="${next_entry}"
elif [ x"$saved_entry" != x ]; then set default="$saved_entry"
else
   set default="0"
fi
if [ x"${feature_menuentry_id}" = xy ]; then
  menuentry_id_option="--id"
else
  menuentry_id_option=""
fi
function gfxmode {
	set default=7 # it's never run
}
menuentry 'New; "the" #1' --class os $menuentry_id_option 'simple' {
	if [ x$grub_platform = xxen ]; then insmod xzio; fi
	if [ "${initrdfail}" = 1 ]; then
		linux	/boot/vmlinuz-2 root=UUID=ab ro \
			dyndbg="file x" $vt_handoff
		initrd	/boot/microcode /boot/initrd-2
	else
		linux	/boot/vmlinuz-2 panic=-1
	fi
}
submenu 'Advanced' $menuentry_id_option 'advanced' {
	menuentry 'New' { linux /boot/vmlinuz-2 single; }
	menuentry 'Old' $menuentry_id_option 'old' {
		linuxefi ($root)/@/boot/vmlinuz-1 old
	}
}
`

const withBLS = `
if [ -f ${config_directory}/grubenv ]; then
  load_env -f ${config_directory}/grubenv
fi
set default="${saved_entry}"
if [ -n "${boot_counter}" -a "${boot_success}" = "0" ]; then
  set default=1
fi
if [ -z "${kernelopts}" ]; then
  set kernelopts="root=fallback "
fi
blscfg
menuentry 'UEFI Firmware Settings' { fwsetup }
`

func TestBootEntry(t *testing.T) {
	const grub, grub2, env, env2 = "boot/grub/grub.cfg", "boot/grub2/grub.cfg", "boot/grub/grubenv", "boot/grub2/grubenv"
	for name, c := range map[string]struct {
		files files
		given wire.Kexec
		want  string
	}{
		"first entry":    {files{grub: withSubmenu}, wire.Kexec{}, `/boot/vmlinuz-2|/boot/microcode /boot/initrd-2|root=UUID=ab ro "dyndbg=file x"`},
		"saved ID":       {files{grub: withSubmenu, env: "# GRUB\nsaved_entry=advanced>old\n####"}, wire.Kexec{}, "/boot/vmlinuz-1||old"},
		"next number":    {files{grub: withSubmenu, env: "saved_entry=simple\nnext_entry=1>0"}, wire.Kexec{}, "/boot/vmlinuz-2||single"},
		"newest of BLS":  {files{grub2: withBLS}, wire.Kexec{}, "/boot/vmlinuz-2|/boot/initrd-2|root=fallback quiet"},
		"saved of BLS":   {files{grub2: withBLS, env2: "saved_entry=m-5.9\nkernelopts=root=env ro"}, wire.Kexec{}, "/boot/vmlinuz-1||root=env ro"},
		"systemd-boot":   {files{"boot/loader/loader.conf": "default *-5.9.conf"}, wire.Kexec{Cmdline: "mine"}, "/boot/vmlinuz-1||mine"},
		"named grub.cfg": {files{"own.cfg": "menuentry a {\nlinux /vmlinuz-1 own\n}"}, wire.Kexec{GrubCfg: "own.cfg"}, "/boot/vmlinuz-1||own"},
		"all given":      {files{grub: "}"}, wire.Kexec{Kernel: "boot/vmlinuz-1", Initrd: "/initrd-2", Cmdline: "a"}, "/boot/vmlinuz-1|/boot/initrd-2|a"},
		"no such kernel": {files{grub: withSubmenu}, wire.Kexec{Kernel: "/missing"}, "the installed system has no /missing"},
		"no kernel":      {files{grub: "if [ ; menuentry"}, wire.Kexec{}, "the default entry of /boot/grub/grub.cfg names no kernel; name the kernel, the initrd and the command line"},
	} {
		c.files["boot/loader/entries/m-5.9.conf"] = "title Old\nlinux /vmlinuz-1\noptions $kernelopts\n"
		c.files["boot/loader/entries/m-5.14.conf"] = "linux\t/vmlinuz-2\ninitrd /initrd-2 $tuned_initrd\noptions $kernelopts\noptions quiet\n"
		c.files["boot/loader/entries/m-0-rescue.conf"] = "linux /rescue\n"
		for _, file := range []string{"vmlinuz-1", "vmlinuz-2", "initrd-2", "microcode"} {
			c.files["boot/"+file] = file
		}
		e, err := newTree(t, c.files).bootEntry(c.given)
		got := e.kernel + "|" + strings.Join(e.initrds, " ") + "|" + e.cmdline
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestKernelFilesAreJoinedAndUnpacked(t *testing.T) {
	packed := string(gzipped(t, []byte("kernel")))
	root := newTree(t, files{"a": "12345", "b": packed})
	for _, c := range []struct {
		names  []string
		gunzip bool
		want   string
	}{{[]string{"a", "b"}, false, "12345\x00\x00\x00" + packed}, {[]string{"b"}, true, "kernel"}} {
		f, err := root.inMemory(c.names, c.gunzip)
		must(t, err)
		if got, err := io.ReadAll(f); err != nil || string(got) != c.want {
			t.Errorf("%v: got %q, %v", c.names, got, err)
		}
		must(t, f.Close())
	}
}
