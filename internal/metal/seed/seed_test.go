package seed

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/spec"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const (
	key      = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	password = "hunter2"
	full     = "full.example.com"
)

var machines = []string{"plain", "dhcp", full}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func input(name string) Input {
	m := must(must(spec.Load("testdata/cluster.yaml")).Select([]string{name}))[0]
	return Input{
		Cluster: "home", Machine: m, User: m.SSH.User, Keys: []string{key}, InstanceID: "id-" + name,
		MetadataURL: "http://192.0.2.2:7172", NoProxy: []string{"10.96.0.0/12"}, Reveal: spec.Secret.Bytes,
	}
}

func listing(files []wire.File) string {
	var b strings.Builder
	for _, f := range files {
		fmt.Fprintf(&b, "-- %s %04o --\n", f.Path, f.Mode)
		if !bytes.Equal(f.Content, firstBootScript) {
			b.Write(f.Content)
		}
	}
	return b.String()
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// install writes the files into a new folder, as the installer does to a disk.
func install(t *testing.T, in Input) string {
	t.Helper()
	root := t.TempDir()
	for _, f := range must(Files(in)) {
		check(t, os.Chmod(write(t, root+f.Path, string(f.Content)), os.FileMode(f.Mode)))
	}
	return root
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func lacking(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing", what)
	}
	t.Skipf("%s is missing", what)
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestGolden(t *testing.T) {
	for _, name := range machines {
		got, path := listing(must(Files(input(name)))), "testdata/"+name+".golden"
		if *update {
			write(t, path, got)
		}
		if diff := gocmp.Diff(string(must(os.ReadFile(path))), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestSecretsStayHidden(t *testing.T) {
	in := input(full)
	for _, f := range must(Files(in)) {
		text := string(f.Content)
		secret := strings.Contains(text, "$6$") || strings.Contains(text, "me:pa") || strings.Contains(text, "htop")
		if strings.Contains(text, password) || secret && f.Mode != 0o600 {
			t.Errorf("%s, of mode %o, shows a secret", f.Path, f.Mode)
		}
	}

	in.Reveal = func(s spec.Secret) ([]byte, error) { return []byte(s.String()), nil }
	shown := listing(must(Files(in)))
	wantIn(t, shown, "hashed_passwd: (secret)", "http_proxy=(secret)", "\n\n(secret)\n")
	if strings.Contains(shown, "$6$") {
		t.Error("a mask was hashed")
	}

	in = input("dhcp")
	wantIn(t, string(must(UserData(in))), "not-on-the-disk", "disable_root: false", "first-boot.sh")
	if strings.Contains(listing(must(Files(in))), "not-on-the-disk") {
		t.Error("the user data for ec2 is on the disk")
	}
}

func TestPasswordHashIsTheSystems(t *testing.T) {
	if _, err := exec.LookPath("perl"); err != nil {
		lacking(t, "perl")
	}
	// As for ssh.password, a file's final line break is no part of it.
	dir := t.TempDir()
	write(t, dir+"/password", "pässword\r\n")
	text := strings.Replace(string(must(os.ReadFile("testdata/cluster.yaml"))), "{user: deploy}", "{password: {file: password}}", 1)
	in := input("plain")
	in.Machine, in.Keys = must(spec.Parse(dir+"/cluster.yaml", []byte(text))).Machines[0], nil
	hash := must(loginOf(in)).User.HashedPassword
	got := run(t, exec.Command("perl", "-e", "print crypt($ARGV[0], $ARGV[1])", "pässword", hash))
	if !strings.HasPrefix(got, "$6$") {
		t.Skip("this system's crypt has no SHA-512")
	}
	if got != hash {
		t.Errorf("crypt gives %s, not %s", got, hash)
	}
	in.Machine.Name = "other"
	if must(loginOf(in)).User.HashedPassword == hash {
		t.Error("two machines have the same salt")
	}
}

func TestBadInput(t *testing.T) {
	userData := func(text string) func(*Input) {
		return func(in *Input) { in.Machine.Install.UserData = spec.Literal(text) }
	}
	authority := func(path string) func(*Input) {
		return func(in *Input) { in.Machine.Install.CACertificates = []spec.Path{spec.Path(path)} }
	}
	for want, spoil := range map[string]func(*Input){
		"ssh-keygen -t ed25519":            func(in *Input) { in.Keys, in.Machine.SSH.Password = nil, spec.Literal("") },
		"set ssh.user":                     func(in *Input) { in.User = `CORP\ada` },
		"instance ID":                      func(in *Input) { in.InstanceID = "" },
		"with an IP address":               func(in *Input) { in.MetadataURL = "http://boot.example.com" },
		"install.userData: not set":        func(in *Input) { in.Reveal = func(spec.Secret) ([]byte, error) { return nil, errors.New("not set") } },
		"install.proxy.http must be a URL": func(in *Input) { in.Machine.Install.Proxy.HTTP = spec.Literal("http://a:hunter2#@b\nc=d") },
		"would be ignored":                 userData("password: hunter2"),
		"not valid YAML near its line":     userData("#cloud-config\na: b\npassword: hunter2: c"),
		"not valid YAML":                   userData("#cloud-config\npassword: *hunter2"),
		"must be a mapping":                userData("#cloud-config\n- hunter2"),
		"save it as UTF-8":                 userData("\xff\xfe#\x00"),
		"damaged gzip":                     userData(zipped("#!/bin/sh\n")[:15]),
		"limit of 16 MiB":                  userData(zipped(strings.Repeat("#!", maxUserData))),
		"holds no certificate":             authority("testdata/cluster.yaml"),
		"no such file":                     authority("testdata/absent.pem"),
	} {
		in := input("dhcp")
		spoil(&in)
		if files, err := Files(in); files != nil || !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), password) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCertificateBundle(t *testing.T) {
	one := string(must(os.ReadFile("testdata/ca.pem")))
	der := must(readCertificates("testdata/ca.pem"))[0]
	bundle := "\ufeff" + strings.ReplaceAll(one+"-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"+one, "\n", "\r\n")
	dir := t.TempDir()
	files := must(certificateFiles([]spec.Path{spec.Path(write(t, dir+"/a", bundle)), spec.Path(write(t, dir+"/b", string(der)))}))
	for _, f := range files {
		if string(f.Content) != one {
			t.Errorf("%s is:\n%s", f.Path, f.Content)
		}
	}
	if len(files) != 3 {
		t.Errorf("got %d files", len(files))
	}
}

func TestFirstBoot(t *testing.T) {
	type files = map[string]string
	const include, proxy = "Include /etc/ssh/sshd_config.d/*.conf\n", "http://me:pa%24%24@proxy.example.com:3128"
	for name, tc := range map[string]struct {
		machine      string
		image, want  files
		failing, ran string
	}{
		"Ubuntu": {
			image:   files{"etc/ssh/sshd_config": include, "etc/apt/sources.list": "", "etc/environment": "PATH=/bin"},
			failing: "selinuxenabled",
			want: files{
				"etc/ssh/sshd_config.d/00-slipway.conf": "Port 2222\nPasswordAuthentication yes\n", "etc/environment": "PATH=/bin\n#",
				"etc/apt/apt.conf.d/90slipway-proxy": proxy, "usr/local/share/ca-certificates/slipway-1.crt": "CERTIFICATE",
			},
			ran: "systemctl daemon-reload\nsystemctl --no-block try-restart ssh.socket\nselinuxenabled\nupdate-ca-certificates\n",
		},
		"RHEL 8 without semanage": {
			image:   files{"etc/ssh/sshd_config": "PasswordAuthentication no\n", "etc/dnf/dnf.conf": "[main]\ngpgcheck=1\n", "etc/pki/ca-trust/README": ""},
			failing: "systemctl semanage",
			want: files{
				"etc/ssh/sshd_config": "PasswordAuthentication yes\nPasswordAuthentication no\n", "etc/dnf/dnf.conf": "[main]\nproxy=" + proxy + "\ngpgcheck=1\n",
				"etc/pki/ca-trust/source/anchors/slipway-1.crt": "CERTIFICATE", "etc/cloud/slipway/slipway-ssh.cil": "portcon tcp 2222 ",
			},
			ran: "slipway-ssh.cil\nupdate-ca-trust\n",
		},
		"SUSE": {
			image: files{"etc/pki/trust/README": ""},
			want:  files{"etc/ssh/sshd_config.d/00-slipway.conf": "Port 2222", "etc/pki/trust/anchors/slipway-1.crt": "CERTIFICATE"},
			ran:   "semanage port -a -t ssh_port_t -p tcp 2222\nupdate-ca-certificates\n",
		},
		"root from ec2": {
			machine: "dhcp",
			want:    files{"etc/ssh/sshd_config.d/00-slipway.conf": "PermitRootLogin prohibit-password", "etc/cloud/cloud.cfg.d/99-slipway_local.cfg": "[NoCloud]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := install(t, input(cmp.Or(tc.machine, full)))
			for path, content := range tc.image {
				write(t, filepath.Join(root, path), content)
			}
			log := write(t, root+"/log", "")
			for _, tool := range strings.Fields("systemctl selinuxenabled semanage semodule update-ca-certificates update-ca-trust") {
				script := fmt.Sprintf("#!/bin/sh\necho %s \"$@\" >>'%s'\n%t\n", tool, log, !strings.Contains(tc.failing, tool))
				check(t, os.Chmod(write(t, root+"/bin/"+tool, script), 0o755))
			}
			cmd := exec.Command("sh", root+ownDir+"first-boot.sh")
			cmd.Env = []string{"PATH=" + root + "/bin:/usr/bin:/bin"}
			run(t, cmd)
			for path, want := range tc.want {
				wantIn(t, string(must(os.ReadFile(filepath.Join(root, path)))), want)
			}
			wantIn(t, string(must(os.ReadFile(log))), tc.ran)
		})
	}
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write([]byte(text)))
	return must(&b, w.Close()).String()
}
