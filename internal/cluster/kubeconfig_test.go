package cluster

import (
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
)

func kubeconfigOf(name, server, ca string) *clientapi.Config {
	c := clientapi.NewConfig()
	c.Clusters[name] = &clientapi.Cluster{Server: server, CertificateAuthorityData: []byte(ca)}
	c.AuthInfos[name+"-admin"] = &clientapi.AuthInfo{ClientKeyData: []byte(ca)}
	c.Contexts[name] = &clientapi.Context{Cluster: name, AuthInfo: name + "-admin"}
	c.CurrentContext = name
	return c
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMergeKeepsOtherClustersAndLinks(t *testing.T) {
	file, link := filepath.Join(t.TempDir(), "new", "config"), filepath.Join(t.TempDir(), "link")
	check(t, mergeInto(file, kubeconfigOf("work", "https://work.test", "1"), false))
	check(t, os.Symlink(file, link))
	check(t, mergeInto(link, kubeconfigOf("home", "https://home.test", "2"), false))

	got, err := clientcmd.LoadFromFile(file)
	check(t, err)
	if got.CurrentContext != "home" || len(got.Clusters) != 2 || len(got.AuthInfos) != 2 || len(got.Contexts) != 2 {
		t.Errorf("got %+v", got)
	}
	info, err := os.Stat(file)
	check(t, err)
	if info.Mode() != 0o600 {
		t.Errorf("its mode is %s", info.Mode())
	}
}

func TestMergeOverTheSameName(t *testing.T) {
	for name, c := range map[string]struct {
		server, ca        string
		overwrite, merged bool
	}{
		"created again":         {"https://old.test", "new", false, true},
		"at another address":    {"https://new.test", "old", false, true},
		"another cluster":       {"https://new.test", "new", false, false},
		"that, and --overwrite": {"https://new.test", "new", true, true},
	} {
		file, old := filepath.Join(t.TempDir(), "config"), kubeconfigOf("home", "https://old.test", "old")
		old.Contexts["home"].Namespace = "mine"
		check(t, clientcmd.WriteToFile(*old, file))
		if err := mergeInto(file, kubeconfigOf("home", c.server, c.ca), c.overwrite); (err == nil) != c.merged {
			t.Errorf("%s: got %v", name, err)
		}
		got, err := clientcmd.LoadFromFile(file)
		check(t, err)
		merged := got.Clusters["home"].Server == c.server && string(got.AuthInfos["home-admin"].ClientKeyData) == c.ca
		if merged != c.merged || got.Contexts["home"].Namespace != "mine" {
			t.Errorf("%s: merged is %t, and the context %+v", name, merged, got.Contexts["home"])
		}
	}
}

func TestMergeLeavesABrokenFileAlone(t *testing.T) {
	const broken = "clusters: ["
	file := filepath.Join(t.TempDir(), "config")
	check(t, os.WriteFile(file, []byte(broken), 0o600))
	err := mergeInto(file, kubeconfigOf("home", "https://home.test", "1"), true)
	if text, _ := os.ReadFile(file); err == nil || string(text) != broken {
		t.Errorf("got %v, and the file has %q", err, text)
	}
}
