//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/plan"
)

var twoHosts = []string{"cp1", "w1"}

// The widgets come first in the file, so that only their needs can put them after the CRD.
const shopAddons = `addons:
  - {name: widgets, namespace: shop, manifests: [widget.yaml], needs: [shop]}
  - name: shop
    chart: {url: "oci://` + privateOutside + `/charts/shop", version: 1.0.0}
    values: {image: "` + privateOutside + `/images/web", greeting: hello, crd: true, volume: stock}
    secretValues: {token: {file: token}}
`

const widget = "{apiVersion: shop.test/v1, kind: Widget, metadata: {name: first}, colour: green}\n"

const volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: stock},
  spec: {capacity: {storage: 1Mi}, accessModes: [ReadWriteOnce], hostPath: {path: /srv}}}
`

// TestAddons follows one cluster, which has no way out but a proxy.
func TestAddons(t *testing.T) {
	l := up(t, "--control-planes", "1", "--workers", "1", "--addons")
	said := l.record()
	l.useProxy()
	l.edit("registries:\n", "registries:\n  "+privateOutside+": {"+privateLogin+privateTrust+"}\n")
	l.useMetalLB(layer2Pool)
	l.write("token", rand.Text())
	l.write("widget.yaml", widget)

	l.stage("a cluster with MetalLB comes up through the proxy", func(l lab) { l.apply() })
	l.stage("a Service is reached in layer 2", layer2)
	l.stage("a Service is reached through a BGP peer", switchToBGP)
	l.stage("a private chart needs its login and its CA", privateChartRefused)
	l.stage("the chart is installed, and then manifests that need its CRD", installShop)
	l.stage("the chart is upgraded", upgradeShop)
	l.stage("a second apply does nothing", func(l lab) {
		before, daemons := l.kubectl(addonObjects...), l.daemons(twoHosts...)
		l.contains(l.apply(), "Nothing to do")
		l.equal("the objects' versions", l.kubectl(addonObjects...), before)
		l.unchanged(daemons, l.daemons(twoHosts...))
		l.contains(l.ok(l.Slipway("status")), "metallb", "shop", "widgets")
		l.ok(l.Slipway("render", "--out", "rendered"))
	})
	l.stage("what left the file stays until it is removed by name", removeShop)
	l.stage("the proxy carried all that is outside, and nothing else", proxyCarriedOnlyTheOutside)
	l.stage("no password was shown", func(l lab) {
		l.keepsSecrets(said.String(), []string{".slipway", "rendered"}, l.read("token"))
	})
}

var addonObjects = []string{
	"get", "secrets,widgets,ipaddresspools,bgppeers", "--all-namespaces",
	"-o", `jsonpath={range .items[*]}{.metadata.name} {.metadata.resourceVersion}{"\n"}{end}`,
}

func privateChartRefused(l lab) {
	l.push("1.0.0")
	l.edit("machines:\n", shopAddons+"machines:\n")
	undo := l.edit(privateLogin, "")
	l.refused(l.Slipway("apply", "--yes"), "shop", privateOutside, "401 Unauthorized", "check the credentials")
	undo()
	undo = l.edit(privateTrust, "")
	l.refused(l.Slipway("apply", "--yes"), "shop", privateOutside, "unknown authority")
	undo()
	l.refused(l.Exec("kubectl", "get", "namespace", "shop"), "not found")
}

func installShop(l lab) {
	l.write("volume.yaml", volume)
	l.kubectl("create", "-f", "volume.yaml")
	l.apply()
	l.equal("ready servers when apply ends", l.kubectl("get", "-n", "shop", "deployment/shop", "-o", "jsonpath={.status.readyReplicas}"), "1")
	l.greets("shop", "hello from 1.0.0")
	l.equal("the widget", l.kubectl("get", "-n", "shop", "widget/first", "-o", "jsonpath={.colour}"), "green")
	l.equal("the token", l.kubectl("get", "-n", "shop", "secret/shop", "-o", "go-template={{base64decode .data.token}}"), l.read("token"))
}

func upgradeShop(l lab) {
	l.push("1.1.0")
	l.edit("version: 1.0.0", "version: 1.1.0", "greeting: hello", "greeting: welcome")
	l.contains(l.ok(l.Slipway("plan")), "upgrade add-on shop", "1.0.0 → 1.1.0", "change value greeting", "change Deployment")
	l.apply()
	l.greets("shop", "welcome from 1.1.0")
	l.equal("the revisions", l.revisions("shop"), "superseded deployed")
}

func removeShop(l lab) {
	file := l.read("cluster.yaml")
	l.edit(file[strings.Index(file, "addons:\n"):strings.Index(file, "machines:\n")], "")
	l.contains(l.apply(), "--remove shop", "--remove widgets")
	l.greets("shop", "welcome from 1.1.0")

	l.apply("--remove", "shop", "--remove", "widgets")
	l.equal("what is left in its namespace", l.kubectl("get", "-n", "shop", "deployments,services,secrets,widgets,pvc", "-o", "name"), "persistentvolumeclaim/stock")
	l.equal("the claim, the CRD and the namespace", l.kubectl("get", "-n", "shop", "pvc/stock", "crd/widgets.shop.test", "namespace/shop",
		"-o", "jsonpath={.items[*].status.phase}{.items[*].metadata.deletionTimestamp}"), "Bound Active")
	if p := l.plan(); len(p.Steps) > 0 || strings.Contains(fmt.Sprint(p.Findings), "--remove") {
		l.t.Errorf("the plan is still %+v", p)
	}
}

// TestAddonFaults takes its charts from a repository with a login, and from a folder.
func TestAddonFaults(t *testing.T) {
	long(t)
	l := up(t, "--control-planes", "1", "--workers", "1", "--addons")
	l.publish("1.0.0")
	l.edit("registries:\n", "registries:\n  "+privateNearby+": {"+privateLogin+privateTrust+"}\n")
	l.apply()

	const shop = `  - name: shop
    chart: {url: "https://` + privateNearby + `/charts", version: 1.0.0}
    values: {crd: true, gate: "http://10.77.0.1:8080/open"}
`
	l.stage("an apply that is killed in an install is resumed", func(l lab) {
		l.edit("machines:\n", "addons:\n"+shop+"machines:\n")
		cmd := l.applyUntil(moment{"addon/shop", plan.Started})
		l.eventually(func() error { return l.Exec("kubectl", "get", "-n", "shop", "deployment/shop").Err() })
		l.kill(cmd)
		l.write("lab-addons/www/open", "")
		l.apply()
		l.greets("shop", "hello from 1.0.0")
		l.nothingToDo()
	})
	l.stage("a failed upgrade leaves the release running, and is mended", func(l lab) {
		undo := l.edit("values: {crd: true,", "timeout: 20s\n    values: {image: lab.test/missing, crd: true,")
		l.refused(l.Slipway("apply", "--yes"), "shop", "lab.test/missing")
		l.greets("shop", "hello from 1.0.0")
		undo()
		l.apply()
		l.equal("the image", l.kubectl("get", "-n", "shop", "deployment/shop", "-o", "jsonpath={..image}"), "lab.test/web")
		l.greets("shop", "hello from 1.0.0")
		l.nothingToDo()
	})
	l.stage("what was removed is installed again, over the CRD that stayed", func(l lab) {
		undo := l.edit("addons:\n"+shop, "")
		l.apply("--remove", "shop")
		l.equal("the revisions", l.revisions("shop"), "")
		l.kubectl("get", "crd/widgets.shop.test")
		undo()
		l.apply()
		l.greets("shop", "hello from 1.0.0")
		l.nothingToDo()
	})
	l.stage("a local chart is upgraded when its files change", func(l lab) {
		l.check(os.CopyFS(l.Path("stall"), os.DirFS(shopChart)))
		l.edit("addons:\n", "addons:\n  - {name: stall, chart: ./stall}\n")
		l.apply()
		l.greets("stall", "hello from 1.0.0")
		const template = "stall/templates/server.yaml"
		l.write(template, strings.Replace(l.read(template), " from ", " again from ", 1))
		l.apply()
		l.greets("stall", "hello again from 1.0.0")
		l.nothingToDo()
	})
}
