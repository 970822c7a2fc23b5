package spec

import (
	"encoding/hex"
	"regexp"
	"strings"
)

var ociDigest = regexp.MustCompile(`^oci://.+/.+@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})$`)

func checkImage(r *report, at field, i *Image) {
	perArch := i.AMD64 != Download{} || i.ARM64 != Download{}
	switch {
	case !perArch:
		checkDownload(r, at, &i.Download)
	case i.URL != "":
		r.reject(at.dot("url"), "is for every architecture, so it can't stand beside amd64 or arm64; remove one of them")
	case i.Download != Download{} && r.sound(at.dot("url")):
		r.complain(at, "with amd64 or arm64, the checksum, login and ca belong under each of those")
		r.discard(at)
	}
	checkDownload(r, at.dot("amd64"), &i.AMD64)
	checkDownload(r, at.dot("arm64"), &i.ARM64)
}

// checkDownload leaves checksums as lower-case hex.
func checkDownload(r *report, at field, d *Download) {
	if *d == (Download{}) {
		return
	}
	checkDigest(r, at.dot("sha256"), &d.SHA256, "sha256")
	checkDigest(r, at.dot("sha512"), &d.SHA512, "sha512")
	url, summed := string(d.URL), d.SHA256 != "" || d.SHA512 != ""
	switch {
	case url == "":
		if r.sound(at) {
			r.reject(at.dot("url"), "is missing; this replaces an inherited one whole, so it needs a URL or path of its own")
		}
	case d.SHA256 != "" && d.SHA512 != "":
		r.reject(at.dot("sha512"), "can't stand beside sha256; one checksum is enough")
	case summed && d.InsecureSkipChecksum:
		r.reject(at.dot("insecureSkipChecksum"), "can't stand beside a checksum; remove one of them")
	case strings.HasPrefix(url, "oci:") && strings.Contains(url, "@") && !ociDigest.MatchString(url):
		r.reject(at.dot("url"), "must end in a whole digest, as in oci://registry.example.com/name@sha256: and 64 hex digits")
	case !summed && !d.InsecureSkipChecksum && !d.URL.IsPath() && !ociDigest.MatchString(url) && r.sound(at):
		r.reject(at.dot("url"), "needs a checksum; write the published one in sha256 or sha512 beside url, or set insecureSkipChecksum")
	}
	if !r.sound(at) {
		return
	}
	checkPair(r, at, "username", d.Username != "", "password", !d.Password.IsZero())
	if d.Username != "" && strings.HasPrefix(url, "http:") {
		r.warn(at.dot("url"), "is plain http, so the password crosses the network in the clear")
	}
}

func checkDigest(r *report, at field, sum *string, kind string) {
	if *sum == "" {
		return
	}
	digits := strings.ToLower(strings.TrimSpace(*sum))
	digits = strings.TrimPrefix(strings.TrimPrefix(digits, "sha256:"), "sha512:")
	lengths := map[string]int{"sha256": 64, "sha512": 128}
	_, err := hex.DecodeString(digits)
	if err == nil && len(digits) == lengths[kind] {
		*sum = digits
		return
	}
	for other, length := range lengths {
		if err == nil && len(digits) == length {
			r.reject(at, "has %d digits, so it belongs in %s", length, other)
		}
	}
	r.reject(at, "must be %d hex digits, as %ssum prints them before the file's name", lengths[kind], kind)
}
