package workflow

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/installer/wire"
)

func (s *step) writefile() {
	s.unsupported("it is for Bottlerocket", "HEGEL_URLS", "BOOTCONFIG_CONTENTS")
	if s.flag("STATIC_BOTTLEROCKET") {
		s.refuse("STATIC_BOTTLEROCKET is not supported: it is for Bottlerocket")
	}
	a := wire.Action{Partition: s.partition("DEST_DISK"), FSType: s.text("FS_TYPE"), Write: &wire.File{
		Path: s.required("DEST_PATH"), Content: []byte(s.verbatim("CONTENTS")),
		Mode: s.mode("MODE", "0644"), DirMode: s.mode("DIRMODE", "0755"), UID: s.id("UID"), GID: s.id("GID"),
	}}
	if s.flag("STATIC_NETPLAN") {
		s.needless("IFNAME", "DHCP_TIMEOUT")
		s.skippedNetplan = true
		s.warn("skipped: Slipway gives cloud-init the machine's network, which is what STATIC_NETPLAN is for")
		return
	}
	if name := a.Write.Path; name != "" && (!path.IsAbs(name) || strings.HasSuffix(name, "/") || path.Clean(name) == "/") {
		s.refuse("DEST_PATH is %q, and must be a file's absolute path", name)
	}
	a.Write.Path = path.Clean(a.Write.Path)
	s.add(a, nil)
}

var networkOff = regexp.MustCompile(`^\s*network:\s*\{?\s*config:\s*["']?disabled["']?\s*\}?\s*$`)

// keepNetworkOn drops the action that goes with STATIC_NETPLAN, and turns off cloud-init's
// networking. Without the netplan file, it would leave the machine with no network at all.
func (b *builder) keepNetworkOn() {
	b.workflow.Actions = slices.DeleteFunc(b.workflow.Actions, func(a Action) bool {
		if a.Write == nil || path.Dir(a.Write.Path) != "/etc/cloud/cloud.cfg.d" || !networkOff.Match(a.Write.Content) {
			return false
		}
		place{b, label("action", a.Name, 0) + ": "}.warn("skipped: cloud-init must set up the network in place of STATIC_NETPLAN")
		return true
	})
}

// rooted reads a path that counts from the partition's top, with or without a leading slash.
func (s *step) rooted(name string) string {
	if s.text(name) == "" {
		return ""
	}
	return path.Join("/", s.text(name))
}

func (s *step) cexec() {
	// Tinkerbell takes any value as yes, even "false".
	if s.text("CHROOT") == "" {
		s.refuse("cexec without CHROOT is not supported: the installer has no programs of its own; set CHROOT: y to use the image's")
	}
	if s.Environment["REGISTRY_PASSWORD"] != "" {
		s.refuse("REGISTRY_PASSWORD is never sent to a machine; it is for oci2disk")
	}
	exec := &wire.Exec{Commands: s.commands(), Env: s.passedOn(), ResolvConf: s.flag("UPDATE_RESOLV_CONF")}
	s.add(wire.Action{Partition: s.partition("BLOCK_DEVICE"), FSType: s.text("FS_TYPE"), Exec: exec}, nil)
}

func (s *step) commands() (all [][]string) {
	line := s.verbatim("CMD_LINE")
	if strings.Trim(line, "; \t\n") == "" {
		s.refuse("CMD_LINE is not set")
	}
	if interpreter := strings.Fields(s.text("DEFAULT_INTERPRETER")); len(interpreter) > 0 {
		return [][]string{append(interpreter, line)}
	}
	if strings.ContainsAny(strings.TrimSpace(line), "|&<>$'\"`\n") {
		s.warn("CMD_LINE is only split at semicolons and spaces; for shell syntax, set DEFAULT_INTERPRETER: /bin/sh -c")
	}
	for command := range strings.SplitSeq(line, ";") {
		if args := strings.Fields(command); len(args) > 0 {
			all = append(all, args)
		}
	}
	return all
}

// downloadVariables may hold a login, and reach a command only if its own action sets them.
var downloadVariables = []string{"REGISTRY_USERNAME", "REGISTRY_PASSWORD", "IMG_URL", "ARCHIVE_URL"}

// passedOn is the commands' environment.
func (s *step) passedOn() (env []string) {
	for _, name := range slices.Sorted(maps.Keys(s.env)) {
		_, own := s.Environment[name]
		if value := s.verbatim(name); name != "CMD_LINE" && (own || !slices.Contains(downloadVariables, name)) {
			env = append(env, name+"="+value)
		}
	}
	return env
}
