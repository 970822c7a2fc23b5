package workflow

import (
	"cmp"
	"encoding/hex"
	"net/url"
	"path/filepath"
	"strings"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/installer/wire"
)

func (s *step) image2disk() { s.writeImage(s.text("IMG_URL")) }

func (s *step) qemuimg2disk() {
	// FORMAT is that of the output.
	if format := s.text("FORMAT"); format != "" && format != "raw" && format != "host_device" {
		s.refuse("FORMAT is %q, but a disk is always written raw; the image's own format is detected", format)
	}
	s.unsupported("qemu-img is not run", "EXTRA_ARGS")
	s.image2disk()
}

func (s *step) oci2disk() {
	ref := s.text("IMG_URL")
	if ref != "" && !strings.Contains(ref, "://") {
		ref = "oci://" + ref
	}
	s.writeImage(ref)
}

func (s *step) writeImage(location string) {
	s.needless("COMPRESSED", "RETRY_ENABLED", "RETRY_DURATION_MINUTES", "PROGRESS_INTERVAL_SECONDS", "TEXT_LOGGING")
	if s.flag("SKIP_VERIFY") {
		s.refuse("SKIP_VERIFY is not supported: certificates are always checked; make this the machine's image, and give that a ca")
	}
	source, ok := s.source("IMG_URL", cmp.Or(location, s.machine.Image.URL))
	s.pin(&source.SHA256, "IMG_SHA256", s.text("IMG_SHA256"), 64)
	s.pin(&source.SHA512, "IMG_SHA512", s.text("IMG_SHA512"), 128)
	// A task's registry login must not go to the web server of another of its actions.
	if strings.HasPrefix(source.URL, "oci://") {
		if user, password := s.text("REGISTRY_USERNAME"), s.verbatim("REGISTRY_PASSWORD"); source.Username+source.Password == "" {
			source.Username, source.Password = user, password
		}
	}
	if s.flag("INSECURE_NO_CHECKSUM") {
		source.InsecureSkipChecksum = true
	}
	if ok && !source.Pinned() && !source.InsecureSkipChecksum {
		s.refuse("%s has no checksum; set IMG_SHA256 or IMG_SHA512, name an OCI image by digest, make it the machine's image, "+
			"or opt out with INSECURE_NO_CHECKSUM: true", source)
	}
	s.add(wire.Action{Partition: s.partition("DEST_DISK"), Image: &wire.Blob{}}, &source)
}

func (s *step) archive2disk() {
	s.needless("HTTP_CLIENT_TIMEOUT_MINUTES")
	if kind := s.text("ARCHIVE_TYPE"); kind != "" && !strings.EqualFold(kind, "tar") && !strings.EqualFold(kind, "targz") {
		s.refuse("ARCHIVE_TYPE is %q, and must be tar or targz", kind)
	}
	source, ok := s.source("ARCHIVE_URL", s.text("ARCHIVE_URL"))
	switch sum := s.text("TARFILE_CHECKSUM"); {
	case strings.HasPrefix(strings.ToLower(sum), "sha512:"):
		s.pin(&source.SHA512, "TARFILE_CHECKSUM", sum, 128)
	default:
		s.pin(&source.SHA256, "TARFILE_CHECKSUM", sum, 64)
	}
	for _, name := range []string{"INSECURE_NO_TARFILE_CHECKSUM_VERIFICATION", "INSECURE_NO_CHECKSUM"} {
		if s.flag(name) {
			source.InsecureSkipChecksum = true
		}
	}
	if ok && !source.Pinned() && !source.InsecureSkipChecksum {
		s.refuse("%s has no checksum; set TARFILE_CHECKSUM: sha256:..., or opt out with INSECURE_NO_TARFILE_CHECKSUM_VERIFICATION: true", source)
	}
	s.add(wire.Action{
		Partition: s.partition("DEST_DISK"), FSType: s.text("FS_TYPE"),
		Archive: &wire.Archive{Path: cmp.Or(s.rooted("DEST_PATH"), "/")},
	}, &source)
}

// source is the machine's image if that is at location. Another gets only its opt-out, not its login.
func (s *step) source(variable, location string) (_ artifact.Source, ok bool) {
	source := s.machine.Image
	if location != source.URL {
		source = artifact.Source{URL: location, InsecureSkipChecksum: source.InsecureSkipChecksum}
	}
	source.Arch = cmp.Or(source.Arch, s.machine.Arch)
	u, err := url.Parse(location)
	switch {
	case location == "":
		s.refuse("%s is not set", variable)
	case filepath.IsAbs(location):
		ok = true
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" && u.Scheme != "oci":
		s.refuse("%s is not an http://, https:// or oci:// URL, or an absolute path", variable)
	case strings.Contains(u.Host, "$"):
		s.refuse("%s has the host %s, and shell variables are not expanded; use the machine's values, as in {{ .host }}", variable, u.Host)
	default:
		ok = true
	}
	return source, ok
}

// pin sets a checksum, which may begin with its algorithm.
func (s *step) pin(sum *string, variable, value string, digits int) {
	if value == "" {
		return
	}
	algorithm := "sha256"
	if digits == 128 {
		algorithm = "sha512"
	}
	value = strings.TrimPrefix(strings.ToLower(value), algorithm+":")
	if _, err := hex.DecodeString(value); err != nil || len(value) != digits {
		s.refuse("%s is not a %s checksum, which has %d hex digits", variable, algorithm, digits)
	} else if *sum != "" && !strings.EqualFold(*sum, value) {
		s.refuse("%s is %s, but the machine's image has %s for the same URL", variable, value, *sum)
	}
	*sum = cmp.Or(*sum, value)
}
