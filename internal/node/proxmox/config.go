package proxmox

import (
	"slices"
	"strings"
)

// config is a container's file in /etc/pve/lxc. Snapshots and pending changes follow its own
// settings, each under a [NAME].
type config struct {
	lines    []string
	sections string
}

func parse(text string) config {
	var c config
	for text != "" && !strings.HasPrefix(text, "[") {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		c.lines = append(c.lines, line)
	}
	for len(c.lines) > 0 && strings.TrimSpace(c.lines[len(c.lines)-1]) == "" {
		c.lines = c.lines[:len(c.lines)-1]
	}
	c.sections = text
	return c
}

func (c config) String() string {
	text := strings.Join(c.lines, "\n") + "\n"
	if c.sections != "" {
		text += "\n" + c.sections
	}
	return text
}

// split takes both spellings that Proxmox does for LXC's own keys.
func split(line string) (key, value string) {
	i := strings.IndexAny(line, ":=")
	if i < 0 {
		return "", ""
	}
	return strings.TrimSpace(line[:i]), strings.Trim(line[i+1:], " \t\"")
}

// last gives the value that counts, if the key has any.
func (c config) last(key string) (value string, found bool) {
	for _, line := range slices.Backward(c.lines) {
		if k, v := split(line); k == key {
			return v, true
		}
	}
	return "", false
}

const profileKey = "lxc.apparmor.profile"

// unconfine returns the lines that it added. Those of the user stay, such as a device's, but for a profile.
func (c *config) unconfine(cgroup2 bool) (added []string) {
	devices := "lxc.cgroup.devices.allow"
	if cgroup2 {
		devices = "lxc.cgroup2.devices.allow"
	}
	for _, line := range []string{profileKey + ": unconfined", devices + ": a", "lxc.cap.drop:", "lxc.mount.auto: proc:rw sys:rw"} {
		key, want := split(line)
		if has, found := c.last(key); found && has == want {
			continue
		}
		if key == profileKey {
			c.lines = slices.DeleteFunc(c.lines, func(old string) bool { k, _ := split(old); return k == key })
		}
		c.lines, added = append(c.lines, line), append(added, line)
	}
	return added
}
