package workflow

import (
	"cmp"
	"encoding/json"
	"net"
	"strconv"
)

// placeholderDisk is .Hardware.Disks' only item before the inspection.
const placeholderDisk = "/dev/sda"

// The types here have the Go and JSON names of Tinkerbell's v1alpha1 Hardware. Fields for which
// Slipway has no value are left out, so that a template which needs one fails instead of going on
// with nothing.
type (
	hardware struct {
		Disks      []string
		Interfaces []networkInterface
		Metadata   metadata
	}
	networkInterface struct {
		DHCP dhcp `json:"dhcp"`
	}
	dhcp struct {
		MAC         string   `json:"mac"`
		Hostname    string   `json:"hostname"`
		Arch        string   `json:"arch"`
		IP          ip       `json:"ip"`
		NameServers []string `json:"name_servers"`
		TimeServers []string `json:"time_servers"`
		VLANID      string   `json:"vlan_id"`
	}
	ip struct {
		Address string `json:"address"`
		Netmask string `json:"netmask"`
		Gateway string `json:"gateway"`
		Family  int    `json:"family"`
	}
	metadata struct {
		Instance instance `json:"instance"`
	}
	instance struct {
		ID       string   `json:"id"`
		Hostname string   `json:"hostname"`
		Ips      []ip     `json:"ips"`
		SSHKeys  []string `json:"ssh_keys"`
	}
	hardwareObject struct {
		APIVersion string     `json:"apiVersion"`
		Kind       string     `json:"kind"`
		Metadata   objectMeta `json:"metadata"`
		Spec       objectSpec `json:"spec"`
	}
	objectMeta struct {
		Name   string            `json:"name"`
		Labels map[string]string `json:"labels"`
	}
	objectSpec struct {
		AgentID    string             `json:"agentID"`
		Disks      []disk             `json:"disks"`
		Interfaces []networkInterface `json:"interfaces"`
		Metadata   metadata           `json:"metadata"`
	}
	disk struct {
		Device string `json:"device"`
	}
)

// variables is a template's dot. It is made of maps since Sprig's functions work on those.
func variables(m Machine) (map[string]any, error) {
	h := hardwareOf(m)
	labels := m.Labels
	if labels == nil {
		labels = map[string]string{}
	}
	text, err := json.Marshal(hardwareObject{
		"tinkerbell.org/v1alpha1", "Hardware", objectMeta{m.Name, labels},
		objectSpec{m.MAC.String(), []disk{{h.Disks[0]}}, h.Interfaces, h.Metadata},
	})
	if err != nil {
		return nil, err
	}
	var object map[string]any
	if err := json.Unmarshal(text, &object); err != nil {
		return nil, err
	}
	data := map[string]any{"device_1": m.MAC.String()}
	for name, value := range m.Values {
		data[name] = value
	}
	data["Hardware"], data["hardware"], data["references"] = h, object, map[string]any{}
	return data, nil
}

func hardwareOf(m Machine) hardware {
	// Lists are never nil, which JSON and toYaml would make null.
	d := dhcp{MAC: m.MAC.String(), Hostname: m.Name, Arch: "x86_64", NameServers: []string{}, TimeServers: append([]string{}, m.NTP...)}
	i := instance{ID: d.MAC, Hostname: m.Name, Ips: []ip{}, SSHKeys: append([]string{}, m.SSHKeys...)}
	if m.Arch == "arm64" {
		d.Arch = "aarch64"
	}
	if m.VLAN != 0 {
		d.VLANID = strconv.Itoa(m.VLAN)
	}
	for _, server := range m.Nameservers {
		d.NameServers = append(d.NameServers, server.String())
	}
	if m.Gateway.IsValid() {
		d.IP.Gateway = m.Gateway.String()
	}
	if addr := m.Address.Addr(); addr.IsValid() {
		d.IP.Address, d.IP.Family = addr.String(), 4
		if addr.Is6() {
			d.IP.Family = 6
		}
		if m.Address.IsValid() {
			d.IP.Netmask = net.IP(net.CIDRMask(m.Address.Bits(), addr.BitLen())).String()
		}
		i.Ips = append(i.Ips, d.IP)
	}
	return hardware{[]string{cmp.Or(m.Disk.Device, placeholderDisk)}, []networkInterface{{d}}, metadata{i}}
}
