package build

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/artifact"
)

// serve returns a URL with a login for dir.
func serve(t *testing.T, dir string) string {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return strings.Replace(s.URL, "//", "//user:hunter2@", 1)
}

func wantDiscreetError(t *testing.T, err error, want string) {
	t.Helper()
	if wantError(t, err, want); strings.Contains(fmt.Sprint(err), "hunter2") {
		t.Errorf("the password is in %v", err)
	}
}

func TestFetch(t *testing.T) {
	site, dir := t.TempDir(), t.TempDir()
	published := must(Build(t.Context(), usual(t, "amd64"), site+"/amd64", nil))
	base := serve(t, site)
	var last, size int64
	got := must(Fetch(t.Context(), &artifact.Cache{Dir: t.TempDir()}, base+"/", must(ManifestSHA256(published.Dir)), "amd64", dir, func(done, total int64) {
		if done < last || done > total {
			t.Errorf("progress went from %d to %d of %d", last, done, total)
		}
		last, size = done, total
	}))
	if diff := cmp.Diff(published.Files, must(Open(dir)).Files); diff != "" || got.Dir != dir || last != size || size == 0 {
		t.Errorf("got %+v after %d of %d bytes\n%s", got, last, size, diff)
	}

	// What is there already is not asked for again.
	check(os.Remove(site + "/amd64/vmlinuz"))
	must(Fetch(t.Context(), &artifact.Cache{Dir: t.TempDir()}, base, "", "amd64", dir, nil))

	_, err := Fetch(t.Context(), &artifact.Cache{Dir: t.TempDir()}, base, strings.Repeat("0", 64), "amd64", dir, nil)
	wantDiscreetError(t, err, "0000 was expected")
}

func TestFetchRefuses(t *testing.T) {
	in := usual(t, "amd64")
	for want, damage := range map[string]func(dir string){
		"checksum":                func(dir string) { edit(dir+"/vmlinuz", "Linux", "Minix") },
		"does not match the size": func(dir string) { edit(dir+"/manifest.json", `"size": `, `"size": 1`) },
		"404":                     func(dir string) { check(os.Remove(dir + "/manifest.json")) },
		"no part of an installer": func(dir string) { edit(dir+"/manifest.json", "ipxe.efi", "../../ipxe.efi") },
		"an installer for arm64":  func(dir string) { edit(dir+"/manifest.json", "amd64", "arm64") },
	} {
		site, parent := t.TempDir(), t.TempDir()
		damage(must(Build(t.Context(), in, site+"/amd64", nil)).Dir)
		_, err := Fetch(t.Context(), &artifact.Cache{Dir: t.TempDir()}, serve(t, site), "", "amd64", parent+"/out", nil)
		if wantDiscreetError(t, err, want); listing(parent) != "" {
			t.Errorf("%s: it left %s", want, listing(parent))
		}
	}
	_, err := Fetch(t.Context(), &artifact.Cache{}, "http://user:hunter2@[", "", "amd64", t.TempDir(), nil)
	wantDiscreetError(t, err, "not a valid")
}

const (
	mainList     = "dists/trixie/main/binary-amd64/Packages.xz"
	firmwareList = "dists/trixie/non-free-firmware/binary-amd64/Packages.xz"
)

// archive is a Debian archive. edits are pairs of old and new text for its lists.
func archive(edits ...string) files {
	f := files{}
	stanza := func(name, version, depends string, content files) string {
		file := "pool/" + name + "_" + version + ".deb"
		f[file] = content.deb(".gz")
		return fmt.Sprintf("Package: %s\nVersion: %s\nDepends: %s\nDescription: x\n Package: y\nFilename: %s\nSHA256: %x\n", name, version, depends, file, sha256.Sum256([]byte(f[file])))
	}
	lists := files{
		mainList: strings.Join([]string{
			stanza("linux-image-amd64", "6.12.10-1", "kmod, linux-image-6.12.10+deb13-amd64 (= 6.12.10-1)", nil),
			stanza("linux-image-amd64", "6.12.9-1", "linux-image-6.12.9+deb13-amd64 (= 6.12.9-1)", nil),
			stanza("linux-image-6.12.10+deb13-amd64", "6.12.10-1", "kmod", debianKernel("amd64")),
			stanza("ipxe", "1", "", debianIPXE()),
		}, "\n"),
		firmwareList: stanza("firmware-iwlwifi", "1", "", nil) + "\n" + stanza("firmware-qlogic", "1", "", someFirmware()),
	}
	md5s, sha256s := "MD5Sum:\n", "SHA256:\n"
	for name, text := range lists {
		f[name] = pack(".xz", strings.NewReplacer(edits...).Replace(text))
		rest := fmt.Sprintf(" %d %s\n", len(f[name]), strings.TrimPrefix(name, "dists/trixie/"))
		md5s += " " + strings.Repeat("0", 32) + rest
		sha256s += fmt.Sprintf(" %x%s", sha256.Sum256([]byte(f[name])), rest)
	}
	f["dists/trixie/Release"] = sha256s + md5s
	return f
}

func mirror(t *testing.T, f files) *artifact.Cache {
	return &artifact.Cache{Dir: t.TempDir(), Mirror: serve(t, f.renamed("dists/", "deb.debian.org/debian/dists/", "pool/", "deb.debian.org/debian/pool/").onDisk(t))}
}

func TestDebian(t *testing.T) {
	const least = "linux-image-6.12.10+deb13-amd64_6.12.10-1.deb ipxe_1.deb"
	unlisted := archive()
	unlisted["dists/trixie/Release"] = strings.ReplaceAll(unlisted["dists/trixie/Release"], "non-free-firmware", "contrib")
	for _, c := range []struct {
		archive files
		want    string
	}{
		{archive(), least + " firmware-qlogic_1.deb"},
		{archive().without(firmwareList), least},
		{unlisted, least},
	} {
		cache, in := mirror(t, c.archive), inputs(t, "amd64")
		var names []string
		for _, s := range must(Debian(t.Context(), cache, "amd64")) {
			names = append(names, path.Base(s.URL))
			in.Packages = append(in.Packages, must(cache.GetSource(t.Context(), s, nil)).Path)
		}
		if got := strings.Join(names, " "); got != c.want || built(t, in).Kernel != release {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestDebianRefuses(t *testing.T) {
	for _, c := range []struct {
		archive files
		want    string
	}{
		{archive().without("Release"), "404"},
		{archive().without(mainList), "404"},
		{archive().with(files{"dists/trixie/Release": "<html>"}), "no SHA-256 for main/binary-amd64/Packages.xz"},
		{archive().with(files{mainList: pack(".xz", "other")}), "checksum"},
		{archive().with(files{firmwareList: pack(".xz", "other")}), "checksum"},
		{archive("Package: ipxe", "Package: gpxe"), "no package ipxe"},
		{archive("Package: linux-image-amd64", "Package: x"), "no package linux-image-amd64"},
		{archive("Package: linux-image-6", "Package: x"), "no package linux-image-6.12.10"},
		{archive("kmod, linux-image", "x"), "depends on no kernel"},
		{archive("pool/ipxe", "../../ipxe"), "no valid Filename and SHA256 for ipxe"},
	} {
		_, err := Debian(t.Context(), mirror(t, c.archive), "amd64")
		wantDiscreetError(t, err, c.want)
	}
}
