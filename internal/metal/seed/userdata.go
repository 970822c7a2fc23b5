package seed

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	cloudConfig = "#cloud-config\n"
	noUserData  = cloudConfig + "{}\n"
	maxUserData = 16 << 20
)

// firstLines are the starts by which cloud-init knows a kind of user data. It ignores any other.
var firstLines = []string{"#cloud-config", "#!", "#include", "#cloud-boothook", "#part-handler", "#upstart-job", "## template: jinja"}

// addedPart puts Slipway's items before those that earlier parts gave, and keeps their other values.
type addedPart struct {
	MergeHow  string    `yaml:"merge_how"`
	User      user      `yaml:"user"`
	Additions additions `yaml:",inline"`
}

// forcedPart wins over earlier parts.
type forcedPart struct {
	MergeHow string   `yaml:"merge_how"`
	Switches switches `yaml:",inline"`
}

// userData gives a MIME message with the user's own data first, whatever its kind, so that it
// merges as it would alone.
func (s settings) userData(in Input) ([]byte, error) {
	const field = "install.userData"
	own, masked, err := in.reveal(field, in.Machine.Install.UserData)
	if err == nil && !masked {
		if own, err = readUserData(own); err != nil {
			err = fmt.Errorf("%s %w", field, err)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(own) == 0 {
		return []byte(noUserData), nil
	}
	if !isMIME(own) {
		// With this type, cloud-init goes by the first line.
		own = mimePart("text/x-not-multipart", own)
	}

	added := addedPart{MergeHow: "dict(no_replace,recurse_list)+list(prepend)", User: s.login.User, Additions: s.additions}
	// The login is in the list too, as user data may give the default user another name.
	added.Additions.Users = slices.Concat([]user{s.login.User}, added.Additions.Users)
	parts := [][]byte{own, mimePart("text/cloud-config", marshal(cloudConfig, added))}
	if s.login.Switches != (switches{}) {
		parts = append(parts, mimePart("text/cloud-config", marshal(cloudConfig, forcedPart{"dict(replace)", s.login.Switches})))
	}

	// No part can hold the hash of them all.
	boundary := fmt.Sprintf("slipway-%.12x", sha256.Sum256(bytes.Join(parts, nil)))
	message := fmt.Appendf(nil, "Content-Type: multipart/mixed; boundary=%s\nMIME-Version: 1.0\n", boundary)
	for _, part := range parts {
		message = fmt.Appendf(message, "\n--%s\n%s", boundary, part)
	}
	return fmt.Appendf(message, "\n--%s--\n", boundary), nil
}

// readUserData refuses what cloud-init would skip with a line in its log. Its errors quote nothing.
func readUserData(data []byte) ([]byte, error) {
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(io.LimitReader(unzipped, maxUserData+1)); err != nil {
			return nil, fmt.Errorf("is a damaged gzip file: %w", err)
		}
	}
	// A byte-order mark hides the first line from cloud-init.
	data = bytes.TrimLeft(data, "\ufeff \t\r\n")
	line, _, _ := bytes.Cut(data, []byte("\n"))
	first := strings.ToLower(string(bytes.TrimSpace(line)))
	switch {
	case len(data) > maxUserData:
		return nil, fmt.Errorf("is larger than the limit of %d MiB", maxUserData>>20)
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return nil, errors.New("is UTF-16; save it as UTF-8")
	case first == strings.TrimSpace(cloudConfig):
		var doc yaml.Node
		if err := yaml.Unmarshal(data, &doc); err != nil {
			where, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "yaml: "), ":")
			if !strings.HasPrefix(where, "line ") {
				return nil, errors.New("is not valid YAML")
			}
			return nil, fmt.Errorf("is not valid YAML near its %s", where)
		}
		if len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null" {
			return nil, nil
		}
		if doc.Content[0].Kind != yaml.MappingNode {
			return nil, errors.New("must be a mapping of cloud-init's keys")
		}
	case len(data) > 0 && !isMIME(data) && !slices.ContainsFunc(firstLines, func(s string) bool { return strings.HasPrefix(first, s) }):
		return nil, errors.New("would be ignored by cloud-init; start it with #cloud-config or #!, or write {file: PATH} for a file")
	}
	return data, nil
}

// isMIME is cloud-init's test, but for a script that only mentions the header.
func isMIME(data []byte) bool {
	return !bytes.HasPrefix(data, []byte("#")) && bytes.Contains(bytes.ToLower(data[:min(len(data), 4096)]), []byte("mime-version:"))
}

// mimePart leaves plain text readable. Python's parser would mangle other bytes.
func mimePart(contentType string, body []byte) []byte {
	header := "Content-Type: " + contentType + "\n"
	if !bytes.ContainsFunc(body, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\t' }) {
		return append([]byte(header+"\n"), body...)
	}
	part := []byte(header + "Content-Transfer-Encoding: base64\n\n")
	for line := range slices.Chunk(body, 57) {
		part = append(base64.StdEncoding.AppendEncode(part, line), '\n')
	}
	return part
}
