package seed

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/spec"
)

func proxyFiles(in Input) ([]wire.File, error) {
	p := in.Machine.Install.Proxy
	http, err := proxyURL(in, "install.proxy.http", p.HTTP)
	if err != nil {
		return nil, err
	}
	https, err := proxyURL(in, "install.proxy.https", p.HTTPS)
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

// unsafeInURL is what a URL may hold, but pam_env or dnf would interpret.
var unsafeInURL = strings.NewReplacer("$", "%24", "'", "%27", `"`, "%22", "&", "%26", ";", "%3B")

func proxyURL(in Input, field string, s spec.Secret) (string, error) {
	value, masked, err := in.reveal(field, s)
	text := strings.TrimSpace(string(value))
	if err != nil || masked || text == "" {
		return text, err
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(text, "?#") || strings.Trim(u.Path, "/") != "" {
		return "", fmt.Errorf("%s must be a URL, as in http://proxy.example.com:3128, with any punctuation in its password percent-encoded", field)
	}
	return unsafeInURL.Replace(u.String()), nil
}
