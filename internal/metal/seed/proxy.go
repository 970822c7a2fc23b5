package seed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/installer/wire"
)

func proxyFiles(in Input) ([]wire.File, error) {
	p, field := in.Machine.Install.Proxy, "install.proxy"
	if p.IsZero() {
		p, field = in.Proxy, "proxy"
	}
	http, err := egress.ProxyURL(field+".http", p.HTTP, in.Reveal)
	if err != nil {
		return nil, err
	}
	https, err := egress.ProxyURL(field+".https", p.HTTPS, in.Reveal)
	if https = cmp.Or(https, http); err != nil || https == "" {
		return nil, err
	}
	direct := slices.Concat([]string{"localhost", "127.0.0.1", "::1", in.Machine.Name, in.Machine.Address.String()}, p.NoProxy, in.NoProxy)
	for _, l := range in.Machine.Links() {
		for _, address := range l.Addresses {
			direct = append(direct, address.Masked().String())
		}
	}

	// The image's own file may not end in a line break.
	environment := []byte("\n" + heading)
	var apt []byte
	for _, v := range []struct{ name, value string }{{"http", http}, {"https", https}, {"no", strings.Join(unique(direct), ",")}} {
		if v.value == "" {
			continue
		}
		// Programs disagree on the case.
		environment = fmt.Appendf(environment, "%s_proxy=%s\n%s_PROXY=%[2]s\n", v.name, v.value, strings.ToUpper(v.name))
		if v.name == "no" {
			continue
		}
		apt = fmt.Appendf(apt, "Acquire::%s::Proxy \"%s\";\n", v.name, v.value)
		// apt takes only whole host names here, and the rest from no_proxy.
		for _, host := range p.NoProxy {
			if !strings.HasPrefix(host, ".") && !strings.ContainsAny(host, "*/:") {
				apt = fmt.Appendf(apt, "Acquire::%s::Proxy::%s \"DIRECT\";\n", v.name, host)
			}
		}
	}
	write := file
	if strings.Contains(http+https, "@") {
		write = secretFile
	}
	return []wire.File{
		write(ownDir+"environment", environment),
		write(ownDir+"apt.conf", apt),
		// dnf has one proxy for all schemes.
		write(ownDir+"dnf.conf", []byte("proxy="+https+"\n")),
	}, nil
}
