//go:build e2e

package e2e

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"slipway.dev/slipway/e2e/labctl"
	"slipway.dev/slipway/internal/pki"
	"slipway.dev/slipway/internal/spec"
)

// Where the lab checks a secret, its random value is the mark.
const plantedSettings = `proxy: {http: {file: ` + proxyURL + `}, https: {file: ` + proxyURL + `}, noProxy: [10.77.0.1]}
backup: {passphrase: planted-for-backups}
host: {files: [{path: /etc/word, content: planted-in-a-file}]}
install: {userData: "#cloud-config\nwrite_files: [{path: /root/word, content: planted-in-user-data}]\n"}
addons: [{name: shop, chart: ./shop, secretValues: {token: {env: PLANTED}}}]
loadBalancer:
  provider: metallb
` + bgpPool

const plantedInACloud = `apiVersion: slipway.dev/v1
kind: Cluster
name: lab
kubernetes: {version: "1.34.3"}
cloud: {provider: aws, region: eu-central-1, credentials: {source: serviceAccount, id: AKIAEXAMPLE, secret: planted-for-the-cloud}}
`

// TestSecrets puts a marked value in every secret field, and looks for the marks in all that can be seen.
func TestSecrets(t *testing.T) {
	l := up(t, "--control-planes", "1", "--workers", "1", "--metal", "w1", "--addons")
	marks := l.plant()
	said, commands, seen := l.record(), l.watchCommands(""), map[string]string{}

	l.stage("every field has one", func(l lab) {
		missing := secretFields(reflect.TypeFor[spec.Cluster](), map[reflect.Type]bool{})
		for _, file := range []string{"cluster.yaml", "k3s.yaml", "cloud.yaml"} {
			l.ok(l.Slipway("validate", "-f", file, "-o", "json"))
			l.ok(l.Slipway("render", "-f", file, "--out", "rendered/"+file))
			c, err := spec.Load(l.Path(file))
			l.check(err)
			missing = slices.DeleteFunc(missing, func(field string) bool { return isSet(reflect.ValueOf(c), field) })
		}
		l.equal("the fields with no mark", strings.Join(missing, " "), "")
	})
	l.stage("refusals", func(l lab) {
		l.refused(l.wrongly("password", "plan"), "cp1", "password")
		l.refused(l.wrongly("bmc_password", "plan"), "w1", "bmc")
		defer l.edit("passphrase: planted-for-backups", "passphrase: [planted-for-backups]")()
		l.refused(l.Slipway("validate"), "passphrase")
	})
	l.stage("a cluster's life", func(l lab) {
		l.ok(l.Slipway("plan", "-f", "k3s.yaml"))
		run := l.start("apply", "--yes", "--ui", "-o", "json")
		run.until("the installer was on offer", func() bool {
			time.Sleep(time.Second) // the emulated boot needs the processor
			seen["the script"] = l.Exec("curl", "-s", "http://10.77.0.1:7080/ipxe/52-54-00-77-00-15/boot.ipxe").Stdout
			return strings.Contains(seen["the script"], "vmlinuz")
		})
		run.says("add-on shop")
		link := regexp.MustCompile(`(http://\S+/)#token=(\w+)`).FindStringSubmatch(run.stderr.String())
		seen["the page"] = l.ok(l.Exec("curl", "-fsS", "-H", "X-Slipway-Token: "+link[2], link[1]+"state?whole-log", link[1]+"metrics"))
		run.exits(0)
		seen["the apply"] = run.stdout.String() + run.stderr.String()
		l.equal("what was planted on w1", l.sh("w1", "cat /etc/word /root/word"), "planted-in-a-fileplanted-in-user-data")
		for _, command := range []string{"plan", "plan -o json", "status", "status -o json", "power status", "backup --out backup -o json"} {
			l.ok(l.Slipway(strings.Fields(command)...))
		}
		l.contains(l.wrongly("passphrase", "status").Stdout, "passphrase")
	})
	l.stage("no mark shows", func(l lab) {
		l.supportBundleIsClean(marks...)
		seen["the output"], seen["the process lists"], seen["w1's console"] = said.String(), commands(), l.read("hosts/w1.log")
		l.contains(seen["the process lists"], "slipway apply", "kubeadm init", "sudo -S")
		for _, host := range twoHosts {
			seen["the logs of "+host] = l.sh(host, "journalctl --no-pager; cat /var/log/cloud-init*.log /var/log/pods/*/*/*.log 2>/dev/null; true")
		}
		maps.Copy(seen, l.filesIn(".slipway", "rendered"))
		l.hasNone(seen, marks...)
	})
}

// plant writes the three cluster files that it takes to use every field, and gives the marks.
func (l lab) plant() (marks []string) {
	key, err := ssh.ParseRawPrivateKey([]byte(l.read("id_ed25519")))
	l.check(err)
	l.write("passphrase", "planted-for-the-key")
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(l.read("passphrase")))
	l.check(err)
	l.write("locked", string(pem.EncodeToMemory(locked)))
	clientCert, clientKey, err := pki.NewAuthority("client")
	l.check(err)
	l.write("client.crt", string(clientCert))
	l.write("client.key", string(clientKey))
	l.check(os.CopyFS(l.Path("shop"), os.DirFS(shopChart)))
	l.Env = append(l.Env, "PLANTED=planted-for-a-chart")

	l.edit("key: id_ed25519,", "key: locked, passphrase: {file: passphrase},",
		"{name: cp1,", "{name: cp1, ssh: {user: guarded, password: {file: password}, sudoPassword: {file: password}},",
		"registries:\n", "registries:\n  "+privateOutside+": {"+privateLogin+privateTrust+", clientCert: client.crt, clientKey: {file: client.key}}\n",
		`image: {url: "http://10.77.0.1:8080`, "image: {"+privateLogin+privateTrust+`, url: "https://`+privateNearby)
	plain := l.read("cluster.yaml")
	l.useK3s()
	l.unlist("w1")
	l.set("k3s: {token: planted-for-the-servers, agentToken: planted-for-the-agents}")
	l.write("k3s.yaml", l.read("cluster.yaml"))
	l.write("cloud.yaml", plantedInACloud)
	l.write("cluster.yaml", plain)
	l.edit("machines:\n", plantedSettings+"machines:\n")

	return append(l.labPasswords(), "planted-", l.read("password"), l.read("bmc_password"), strings.Split(l.read("client.key"), "\n")[2])
}

// wrongly runs a command while a secret's file has a wrong value.
func (l lab) wrongly(file, command string) labctl.Result {
	defer l.write(file, l.read(file))
	l.write(file, "planted-wrongly")
	return l.Slipway(command)
}

// labPasswords are those of "slipway-lab up --addons".
func (l lab) labPasswords() []string {
	l.t.Helper()
	proxy, err := url.Parse(l.read(proxyURL))
	l.check(err)
	password, _ := proxy.User.Password()
	return []string{password, l.read(privatePassword), l.read(bgpPassword)}
}

// filesIn reads all files under folders of the lab's.
func (l lab) filesIn(folders ...string) map[string]string {
	l.t.Helper()
	texts := map[string]string{}
	for _, folder := range folders {
		l.check(fs.WalkDir(os.DirFS(l.Dir), folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				texts[path] = l.read(path)
			}
			return err
		}))
	}
	return texts
}

// hasNone looks for each secret as it is, and in base64 wherever in the encoded text it starts.
func (l lab) hasNone(texts map[string]string, secrets ...string) {
	l.t.Helper()
	for _, secret := range secrets {
		forms := []string{secret}
		for skip := range 3 {
			whole := (len(secret) - skip) / 3 * 3
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret[skip:skip+whole])))
		}
		for where, text := range texts {
			for _, form := range forms {
				if at := strings.Index(text, form); at >= 0 {
					l.t.Errorf("%s has a secret, after:\n%s", where, text[max(0, at-200):at])
				}
			}
		}
	}
}

var secretType = reflect.TypeFor[spec.Secret]()

// secretFields lists those that t leads to, as TYPE.FIELD.
func secretFields(t reflect.Type, visited map[reflect.Type]bool) (fields []string) {
	if t = itemType(t); t.Kind() != reflect.Struct || visited[t] {
		return nil
	}
	visited[t] = true
	for f := range t.Fields() {
		if itemType(f.Type) == secretType && f.IsExported() {
			fields = append(fields, fmt.Sprint(t.Name(), ".", f.Name))
		} else if f.IsExported() {
			fields = append(fields, secretFields(f.Type, visited)...)
		}
	}
	return fields
}

func itemType(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	return t
}

// isSet reports whether v has a value in a TYPE.FIELD, at any depth.
func isSet(v reflect.Value, field string) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return !v.IsNil() && isSet(v.Elem(), field)
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			if isSet(item, field) {
				return true
			}
		}
	case reflect.Struct:
		for f, value := range v.Fields() {
			if f.IsExported() && (fmt.Sprint(v.Type().Name(), ".", f.Name) == field && !value.IsZero() || isSet(value, field)) {
				return true
			}
		}
	}
	return false
}
