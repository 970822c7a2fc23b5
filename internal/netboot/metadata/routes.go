package metadata

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

const (
	metaData   = version + "/meta-data/"
	publicKeys = metaData + "public-keys"
)

// leaves gives the text at each path. Hegel's routes with no counterpart here are empty, as they are there when unset.
func (i Instance) leaves() map[string]string {
	leaves := map[string]string{
		version + "/user-data":      "", // for the listing only
		metaData + "instance-id":    i.ID,
		metaData + "hostname":       i.Hostname,
		metaData + "local-hostname": i.Hostname,
		metaData + "local-ipv4":     addrText(i.IPv4),
		metaData + "public-ipv4":    addrText(i.IPv4),
		metaData + "public-ipv6":    addrText(i.IPv6),
		metaData + "tags":           strings.Join(i.Tags, "\n"),
		publicKeys:                  strings.Join(i.PublicKeys, "\n"),
	}
	for _, name := range []string{"iqn", "plan", "facility"} {
		leaves[metaData+name] = ""
	}
	for _, name := range []string{"slug", "distro", "version", "image_tag", "license_activation/state"} {
		leaves[metaData+"operating-system/"+name] = ""
	}
	return leaves
}

// text gives a leaf, or the listing of a directory.
func (i Instance) text(path string) (string, bool) {
	if rest, ok := strings.CutPrefix(path, publicKeys+"/"); ok {
		return i.numberedKeys(rest)
	}
	leaves := i.leaves()
	path = strings.TrimSuffix(path, "/")
	if text, ok := leaves[path]; ok {
		return text, true
	}
	dir := strings.TrimPrefix(path+"/", "/")
	children := map[string]bool{}
	for leaf := range leaves {
		if rest, ok := strings.CutPrefix(leaf, dir); ok {
			children[strings.SplitAfter(rest, "/")[0]] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(children)), "\n"), len(children) > 0
}

// numberedKeys is EC2's own form of the keys. Hegel has them all in one leaf.
func (i Instance) numberedKeys(path string) (string, bool) {
	var listing []string
	for n, key := range i.PublicKeys {
		switch strings.TrimSuffix(path, "/") {
		case fmt.Sprint(n):
			return "openssh-key", true
		case fmt.Sprintf("%d/openssh-key", n):
			return key, true
		}
		listing = append(listing, fmt.Sprintf("%d=key-%[1]d", n))
	}
	return strings.Join(listing, "\n"), path == ""
}

func addrText(a netip.Addr) string {
	if !a.IsValid() {
		return ""
	}
	return a.String()
}

// json has the field names of a Tinkerbell Hardware's metadata.instance.
func (i Instance) json() ([]byte, error) {
	type ip struct {
		Address netip.Addr `json:"address"`
		Family  int        `json:"family"`
	}
	var doc struct {
		Metadata struct {
			Instance struct {
				ID       string   `json:"id"`
				Hostname string   `json:"hostname"`
				Tags     []string `json:"tags,omitempty"`
				SSHKeys  []string `json:"ssh_keys,omitempty"`
				IPs      []ip     `json:"ips,omitempty"`
			} `json:"instance"`
		} `json:"metadata"`
	}
	out := &doc.Metadata.Instance
	out.ID, out.Hostname, out.Tags, out.SSHKeys = i.ID, i.Hostname, i.Tags, i.PublicKeys
	out.IPs = slices.DeleteFunc([]ip{{i.IPv4, 4}, {i.IPv6, 6}}, func(a ip) bool { return !a.Address.IsValid() })
	return json.Marshal(doc)
}
