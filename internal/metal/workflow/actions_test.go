package workflow

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/installer/wire"
)

// doing makes a workflow of actions in flow style. Its task has what most of them need.
func doing(actions ...string) string {
	return "tasks:\n- environment: {DEST_DISK: /dev/nvme0n1, BLOCK_DEVICE: /dev/nvme0n1p1}\n  actions:\n  - {" + strings.Join(actions, "}\n  - {") + "}\n"
}

func with(image, environment string) string {
	return "image: " + image + ", environment: {" + environment + "}"
}

const ownImage = "image: image2disk"

func TestOnlyTheMachinesDiskMayBeNamed(t *testing.T) {
	const other = -1
	for _, c := range []struct {
		disk, device string
		want         int
	}{
		{"/dev/sda", "/dev/sda", 0}, {"/dev/sda", "/dev/sda12", 12}, {"/dev/nvme0n1", "/dev/nvme0n1p2", 2},
		{"/dev/sda", "/dev/disk/by-id/wwn-5", 0}, {"/dev/sda", "/dev/disk/by-id/wwn-5-part3", 3},
		{"/dev/sda", "/dev/sdb", other}, {"/dev/sda", "/dev/sdaa1", other}, {"/dev/sda", "/dev/sda0", other},
		{"/dev/nvme0n1", "/dev/nvme0n11", other}, {"/dev/sda", "/dev/disk/by-id/wwn-51", other},
		{"/dev/sda", "/dev/disk/by-label/root", other}, {"/dev/sda", "/dev/sda1/../sdb", other},
		{"", "/dev/sdb", 0}, {"", "/dev/sdb2", 2}, {"", "/dev/nvme1n1", 0}, {"", "/dev/mmcblk0p2", 2}, {"", "/dev/disk/by-id/x-part3", 3},
	} {
		m := machine()
		m.Disk = wire.Disk{Device: c.disk, Paths: []string{"/dev/disk/by-id/wwn-5"}}
		dest, block := "DEST_DISK: "+c.device, "BLOCK_DEVICE: "+c.device
		text := doing(with("image2disk", dest), with("archive2disk", dest+", ARCHIVE_URL: /a.tar"), with("writefile", dest+", DEST_PATH: /a"),
			with("cexec", block+", CHROOT: y, CMD_LINE: a"), with("kexec", block))
		if c.want == other {
			want := " is " + c.device + ", but the machine's disk is " + c.disk
			wantProblems(t, text, m, want, want, want, want, want)
			continue
		}
		w := mustRender(t, text, m)
		for _, a := range w.Actions {
			if a.Partition != c.want || w.Leave.Kexec.Partition != c.want {
				t.Errorf("%+v: %s got partition %d, and kexec %d", c, a.Name, a.Partition, w.Leave.Kexec.Partition)
			}
		}
	}
}

func TestSources(t *testing.T) {
	const url = "https://files.test/other"
	own := machine().Image
	for action, want := range map[string]artifact.Source{
		ownImage: own,
		with("qemuimg2disk", "FORMAT: raw, IMG_URL: "+own.URL):                                        own,
		with("image2disk", "IMG_URL: "+url+", IMG_SHA256: SHA256:"+imageSum):                          {URL: url, SHA256: imageSum},
		with("image2disk", "IMG_URL: "+url+", IMG_SHA512: "+imageSum+imageSum):                        {URL: url, SHA512: imageSum + imageSum},
		with("image2disk", "IMG_URL: /srv/os.raw, REGISTRY_PASSWORD: secret"):                         {URL: "/srv/os.raw"},
		with("oci2disk", "IMG_URL: 'r.test:5000/os:1', INSECURE_NO_CHECKSUM: true"):                   {URL: "oci://r.test:5000/os:1", InsecureSkipChecksum: true},
		with("archive2disk", "ARCHIVE_URL: "+url+", TARFILE_CHECKSUM: sha256:"+imageSum):              {URL: url, SHA256: imageSum},
		with("archive2disk", "ARCHIVE_URL: "+url+", INSECURE_NO_TARFILE_CHECKSUM_VERIFICATION: true"): {URL: url, InsecureSkipChecksum: true},
	} {
		want.Arch = "amd64"
		if diff := cmp.Diff(&want, mustRender(t, doing(action), machine()).Actions[0].Source); diff != "" {
			t.Errorf("%s: %s", action, diff)
		}
	}

	m := machine()
	m.Image = artifact.Source{InsecureSkipChecksum: true}
	if s := mustRender(t, doing(with("image2disk", "IMG_URL: "+url)), m).Actions[0].Source; !s.InsecureSkipChecksum {
		t.Error("the machine's opt-out was not taken")
	}
	wantProblems(t, doing(ownImage), m, "IMG_URL is not set")
}

func TestRefusedActions(t *testing.T) {
	for action, want := range map[string][]string{
		"name: format, image: 'quay.io/tinkerbell/actions/rootio:latest'": {`action "format": image "quay.io/tinkerbell/actions/rootio:latest" is not built in`},
		"image: image2disk/other":                                 {`action 1: image "image2disk/other" is not`},
		ownImage + ", enviroment: {}, timeout: 10m, command: [a]": {`unknown field "enviroment"`, `timeout is "10m"`, "takes no command"},
		ownImage + ", environment: [REGISTRY_PASSWORD=secret]":    {"w.yaml:4: found a list where `name: value` pairs should be"},

		with("image2disk", "IMG_URL: 'https://me:secret@files.test/a?secret'"):                {"https://files.test/a has no checksum; set IMG_SHA256 or IMG_SHA512"},
		with("oci2disk", "IMG_URL: r.test/os:1, SKIP_VERIFY: true"):                           {"SKIP_VERIFY is not supported", "INSECURE_NO_CHECKSUM"},
		with("image2disk", "IMG_URL: os.raw, DEST_DISK: sda"):                                 {"IMG_URL is not an http", "not in /dev"},
		with("image2disk", "IMG_URL: http://$HOST/a"):                                         {"shell variables are not expanded"},
		with("image2disk", "IMG_SHA512: abc, INSECURE_NO_CHECKSUM: sure"):                     {"128 hex digits", "true or false"},
		with("image2disk", "IMG_SHA256: "+strings.Repeat("0", 64)):                            {"the machine's image has " + imageSum},
		with("qemuimg2disk", "FORMAT: qcow2, EXTRA_ARGS: -W"):                                 {"FORMAT", "EXTRA_ARGS is not supported"},
		with("archive2disk", "ARCHIVE_URL: http://f.test/a, ARCHIVE_TYPE: zip"):               {"tar or targz", "INSECURE_NO_TARFILE_CHECKSUM_VERIFICATION"},
		with("archive2disk", "ARCHIVE_URL: /a, TARFILE_CHECKSUM: md5:ab"):                     {"not a sha256 checksum"},
		with("writefile", "DEST_PATH: etc/a, MODE: 0698, DIRMODE: 17777, UID: root, GID: -1"): {"MODE", "DIRMODE", "UID", "GID", "absolute path"},
		with("writefile", "DEST_DISK: '', STATIC_BOTTLEROCKET: true, HEGEL_URLS: x"):          {"HEGEL_URLS", "STATIC_BOTTLEROCKET", "DEST_DISK is not set", "DEST_PATH is not set"},
		with("cexec", "REGISTRY_PASSWORD: secret"):                                            {"without CHROOT", "REGISTRY_PASSWORD is never sent", "CMD_LINE is not set"},
		"image: waitdaemon": {"IMAGE is not set"},
		"image: reboot":     {"no action that writes"},
	} {
		wantProblems(t, doing(action), machine(), want...)
	}
}

func TestProblemsAcrossActionsAndTasks(t *testing.T) {
	text := doing("name: a, "+ownImage, "name: a, image: reboot") + "- {name: two, worker: '52:54:00:aa:00:02', on: x, actions: [{image: reboot}]}\nglobal_timeout: -1\n"
	wantProblems(t, text, machine(), "global_timeout", `task 1: action "a": an earlier action has the same name`,
		`task "two": unknown field "on"`, `worker "52:54:00:aa:00:02" is not the machine`, `task "two": action 1: it would never run, as "a"`)
}

func TestWaitdaemonCommands(t *testing.T) {
	for command, reboots := range map[string]bool{
		"reboot":                                true,
		"/sbin/reboot, -f":                      true,
		"nsenter, -t, 1, -m, -u, --, reboot":    true,
		"sh, -c, 'sync; nsenter -t1 -a reboot'": true,
		"sh, -c, 'echo 1 > /proc/sys/kernel/sysrq && echo b > /proc/sysrq-trigger'": true,
		"":                                       false,
		"poweroff":                               false,
		"sh, -c, 'efibootmgr -n 1 && reboot'":    false,
		"sh, -c, 'echo o > /proc/sysrq-trigger'": false,
	} {
		text := doing(ownImage, with("waitdaemon", "IMAGE: alpine")+", command: ["+command+"]")
		if !reboots {
			wantProblems(t, text, machine(), `not this use of "alpine"`)
		} else if w := mustRender(t, text, machine()); outline(w) != "image0 reboot" {
			t.Errorf("%s: got %s", command, outline(w))
		}
	}
}

func TestCommandsWithoutInterpreter(t *testing.T) {
	w := mustRender(t, doing(with("cexec", "CHROOT: y, CMD_LINE: 'apt-get  update; echo a > b;'")), machine())
	if diff := cmp.Diff([][]string{{"apt-get", "update"}, {"echo", "a", ">", "b"}}, w.Actions[0].Exec.Commands); diff != "" {
		t.Error(diff)
	}
	wantLines(t, w.Warnings, "set DEFAULT_INTERPRETER")
}

func TestWhatHasNoEffectGetsAWarning(t *testing.T) {
	w := mustRender(t, doing(with("image2disk", "COMPRESSED: true, HTTPS_PROXY: 'http://me:secret@p.test', IMG_SHA265: x")+", on-failure: [a]"), machine())
	wantLines(t, w.Warnings, "never run", "HTTPS_PROXY has no effect", "IMG_SHA265 has no effect on image2disk")
}

func TestStaticNetplanIsLeftToCloudInit(t *testing.T) {
	off := "name: off, " + with("writefile", "DEST_PATH: /etc/cloud/cloud.cfg.d/99-off.cfg, CONTENTS: 'network: {config: disabled}'")
	w := mustRender(t, doing(ownImage, off, with("writefile", "DEST_PATH: /etc/netplan/a.yaml, STATIC_NETPLAN: true, IFNAME: eno1")), machine())
	wantLines(t, w.Warnings, "action 3: skipped", `action "off": skipped`)
	if got := outline(w); got != "image0 reboot" {
		t.Errorf("got %s", got)
	}
	if got := outline(mustRender(t, doing(ownImage, off), machine())); got != "image0 write0 reboot" {
		t.Errorf("without STATIC_NETPLAN, got %s", got)
	}
}
