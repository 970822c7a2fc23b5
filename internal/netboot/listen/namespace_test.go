//go:build linux

package listen

import (
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// inNamespace runs the calling test again in a new user and network namespace, and reports true there.
func inNamespace(t *testing.T) bool {
	const marker = "LISTEN_TEST_IN_NAMESPACE"
	if os.Getenv(marker) != "" {
		return true
	}
	cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), marker+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil && os.Getenv("CI") == "" {
		t.Skipf("needs user namespaces: %v", err)
	}
	if err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
	return false
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// link makes an interface with addr, whose cable leads nowhere.
func link(t *testing.T, name, addr string) *net.Interface {
	check(t, netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: name}, PeerName: name + "-peer"}))
	near, far := must(netlink.LinkByName(name))(t), must(netlink.LinkByName(name+"-peer"))(t)
	check(t, errors.Join(netlink.AddrAdd(near, must(netlink.ParseAddr(addr+"/24"))(t)), netlink.LinkSetUp(near), netlink.LinkSetUp(far)))
	return must(Interface(netip.MustParseAddr(addr)))(t)
}

func TestDHCPKeepsToItsInterface(t *testing.T) {
	if !inNamespace(t) {
		return
	}
	ifaces := []*net.Interface{link(t, "a", "192.0.2.1"), link(t, "b", "198.51.100.1")}
	var conns []*net.UDPConn
	for _, iface := range ifaces {
		conn := must(DHCP("DHCP", iface, 67))(t)
		defer conn.Close()
		conns = append(conns, conn)
	}
	_, err := DHCP("DHCP", ifaces[0], 67)
	if busy, ok := errors.AsType[*BusyError](err); !ok || busy.PID != os.Getpid() {
		t.Errorf("a second server on one interface got %v", err)
	}
	// A broadcast comes back to the sockets of the interface that it leaves by.
	for i, conn := range conns {
		must(conn.WriteTo([]byte(ifaces[i].Name), &net.UDPAddr{IP: net.IPv4bcast, Port: 67}))(t)
	}
	for i, conn := range conns {
		check(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
		buf := make([]byte, 16)
		if got := string(buf[:must(conn.Read(buf))(t)]); got != ifaces[i].Name {
			t.Errorf("%s heard %s", ifaces[i].Name, got)
		}
	}
	_, err = TCP("HTTP", netip.MustParseAddrPort("192.0.2.2:80"))
	wantError(t, err, "HTTP: 192.0.2.2 is not an address of this host, which has 192.0.2.1 (a), 198.51.100.1 (b)")
}

func TestAMissingPrivilegeSaysHowToGetIt(t *testing.T) {
	if !inNamespace(t) {
		return
	}
	iface := link(t, "a", "192.0.2.1")
	runtime.LockOSThread() // capabilities belong to a thread, which ends with this test
	check(t, unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0]))
	_, err := DHCP("DHCP", iface, 67)
	wantError(t, err, "DHCP: UDP port 67", "with sudo", "sudo setcap cap_net_bind_service,cap_net_raw=+ep /")
	if !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %#v", err)
	}
}
