package system

import (
	"testing"

	"slipway.dev/slipway/internal/node/nodetest"
)

func TestPackageManagers(t *testing.T) {
	const (
		aptUpdate  = "apt-get update --quiet"
		aptInstall = "apt-get install --quiet --yes --no-remove --no-install-recommends -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold a b"
		zypper     = "zypper --non-interactive install --no-recommends a b"
		query      = "rpm --query --quiet --whatprovides "
		erase      = "rpm --erase a"
	)
	type programs = map[string]string
	for name, tc := range map[string]struct {
		programs programs
		want     []string
		fails    bool
	}{
		"Debian with a broken source": {
			programs: programs{"apt-get": `[ "$1 $DEBIAN_FRONTEND" = "install noninteractive" ]`, "dpkg": "", "dpkg-query": "", "dnf": ""},
			want:     []string{aptUpdate, aptInstall, "dpkg --remove a"},
		},
		"Debian after a power cut": {
			programs: programs{
				"apt-get": `[ -e "$PATH/mended" ] || { echo "E: dpkg was interrupted, you must manually run 'dpkg --configure -a' to correct the problem." >&2; exit 100; }`,
				"dpkg":    `: >"$PATH/mended"`, "dpkg-query": "",
			},
			want: []string{aptUpdate, aptInstall, "dpkg --force-confold --configure -a", aptInstall, "dpkg --remove a"},
		},
		"Debian failing":                {programs{"apt-get": "exit 100", "dpkg": "", "dpkg-query": ""}, []string{aptUpdate, aptInstall, "dpkg --remove a"}, true},
		"dnf":                           {programs: programs{"dnf": "", "yum": "", "rpm": ""}, want: []string{"dnf install --assumeyes a b", erase}},
		"yum":                           {programs: programs{"yum": "", "rpm": ""}, want: []string{"yum install --assumeyes a b", erase}},
		"SUSE":                          {programs: programs{"zypper": "", "apt-get": "", "rpm": ""}, want: []string{zypper, erase}},
		"SUSE with a broken repository": {programs: programs{"zypper": "exit 106", "rpm": ""}, want: []string{zypper, query + "a", query + "b", erase}},
		"SUSE failing":                  {programs{"zypper": "exit 104", "rpm": `[ "$4" != b ]`}, []string{zypper, query + "a", query + "b", erase}, true},
	} {
		t.Run(name, func(t *testing.T) {
			calls := nodetest.Programs(t, tc.programs)
			m := FindPackageManager()
			if err := m.Install(t.Context(), []string{"a", "b"}, 0); (err != nil) != tc.fails {
				t.Errorf("install gave %v", err)
			}
			nodetest.Must(t, m.Remove(t.Context(), []string{"a"}))
			nodetest.Equal(t, tc.want, calls())
		})
	}
}

func TestMissing(t *testing.T) {
	nodetest.Programs(t, map[string]string{
		"dpkg-query": `printf 'installed mawk,awk, other (= 1.0)\nconfig-files socat,\nunpacked jq,\n'`,
		"rpm":        `[ "$4" = awk ] || [ "$4" = other ]`,
	})
	for m, want := range map[PackageManager][]string{apt: {"socat", "jq"}, "dnf": {"socat", "jq"}, "": {"awk", "other", "socat", "jq"}} {
		got, err := m.Missing(t.Context(), []string{"awk", "other", "socat", "jq"})
		nodetest.Must(t, err)
		nodetest.Equal(t, want, got)
	}
}
