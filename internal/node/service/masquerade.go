//go:build linux

package service

import (
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/op"
)

// masquerade gives the node's address to what leaves the pod network. The bridge plugin's own
// option would also hide pods from those on other nodes. It talks to the kernel itself, because
// Debian 12's nft crashes on the sets that kube-proxy's newer one makes.
func masquerade(pods []netip.Prefix) error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	table := &nftables.Table{Family: nftables.TableFamilyINet, Name: op.NFTable}
	chain := &nftables.Chain{
		Table: table, Name: "postrouting",
		Type: nftables.ChainTypeNAT, Hooknum: nftables.ChainHookPostrouting, Priority: nftables.ChainPriorityNATSource,
	}
	if rules, err := conn.GetRules(table, chain); err == nil && len(rules) == len(pods) {
		return nil
	}
	conn.AddTable(table)
	conn.AddChain(chain)
	conn.FlushChain(chain)
	for _, p := range pods {
		conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: masqueradeRule(p)})
	}
	if err := conn.Flush(); err != nil {
		return fmt.Errorf("masquerade: %w", err)
	}
	return nil
}

// masqueradeRule is: ip saddr PODS ip daddr != PODS ip daddr != MULTICAST masquerade
func masqueradeRule(pods netip.Prefix) []expr.Any {
	// The offsets are those of the addresses in the IP header.
	family, source, destination, multicast := byte(unix.NFPROTO_IPV4), uint32(12), uint32(16), "224.0.0.0/4"
	if pods.Addr().Is6() {
		family, source, destination, multicast = unix.NFPROTO_IPV6, 8, 24, "ff00::/8"
	}
	return slices.Concat(
		[]expr.Any{&expr.Meta{Key: expr.MetaKeyNFPROTO, Register: 1}, &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: []byte{family}}},
		matchAddress(source, expr.CmpOpEq, pods),
		matchAddress(destination, expr.CmpOpNeq, pods),
		matchAddress(destination, expr.CmpOpNeq, netip.MustParsePrefix(multicast)),
		[]expr.Any{&expr.Masq{}},
	)
}

func matchAddress(offset uint32, how expr.CmpOp, p netip.Prefix) []expr.Any {
	size := uint32(p.Addr().BitLen() / 8)
	return []expr.Any{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: offset, Len: size},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: size, Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen()), Xor: make([]byte, size)},
		&expr.Cmp{Op: how, Register: 1, Data: p.Addr().AsSlice()},
	}
}
