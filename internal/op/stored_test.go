package op

import (
	"encoding/json"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The files in testdata/v1 are as users' machines have them. Never edit one to make this pass.
func TestVersion1OpensWhole(t *testing.T) {
	for name, tc := range map[string]struct {
		known      int
		into, want any
	}{
		"founding.json": {FoundingVersion, &Founding{}, &Founding{
			Version: 1, Cluster: "home", ID: "5f0c1d2e3a4b6978",
			Founders: []Founder{{"cp1", netip.MustParseAddr("10.77.0.11"), Identity{"0123456789abcdef", []string{"SHA256:one", "SHA256:two"}}}},
			Keys:     map[string]string{"ca.crt": "a certificate\n", "etcd/ca.key": "a key\n"},
		}},
		"node.json": {ServiceVersion, &Service{}, &Service{
			Version: 1, Node: "cp1", Server: "10.77.0.11:6443",
			Address: &ServiceAddress{netip.MustParseAddr("10.77.0.100"), "eth0"},
			Routes:  &ServiceRoutes{[]netip.Prefix{netip.MustParsePrefix("10.244.0.0/16"), netip.MustParsePrefix("fd00:244::/56")}, 1500},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile("testdata/v1/" + name)
			must(t, err)
			must(t, Decode(name, data, tc.known, tc.into))
			if !reflect.DeepEqual(tc.into, tc.want) {
				t.Errorf("got %+v, want %+v", tc.into, tc.want)
			}
			again, err := json.Marshal(tc.into)
			must(t, err)
			var stored, written any
			must(t, json.Unmarshal(data, &stored))
			must(t, json.Unmarshal(again, &written))
			if diff := cmp.Diff(stored, written); diff != "" {
				t.Errorf("written again, it differs:\n%s", diff)
			}
		})
	}
}

func TestDecodeRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 2, "node": {}}`: "use a newer Slipway",
		`{"node": "cp1"}`:            "no format version",
		`{"version": 1, "node": 7}`:  "is damaged",
		`{"version": 1, "no`:         "is damaged",
		``:                           "is damaged",
	} {
		err := Decode("node.json", []byte(text), 1, &Service{})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "node.json ") {
			t.Errorf("%q: got %v, want the file's name and %q", text, err, want)
		}
	}
}
