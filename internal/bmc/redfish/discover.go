package redfish

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

const rootPath = "/redfish/v1"

type link struct {
	Path string `json:"@odata.id"`
}

type action struct {
	Target string `json:"target"`
}

type serviceRoot struct {
	Systems link
	Links   struct{ Sessions link }
}

// serviceRoot is read without a login, so the certificate has been checked before one is sent.
func (c *Client) serviceRoot(ctx context.Context) (serviceRoot, error) {
	var root serviceRoot
	_, err := c.get(ctx, rootPath+"/", &root)
	switch {
	case hasStatus(err, http.StatusUnauthorized): // Against the standard, it is not public.
		root.Systems.Path, root.Links.Sessions.Path = rootPath+"/Systems", rootPath+"/SessionService/Sessions"
	case hasStatus(err, http.StatusNotFound), err == nil && root.Systems.Path == "":
		return root, errors.New("there is no Redfish service with systems at " + rootPath + "; check the address, or use ipmi://")
	case err != nil:
		return root, err
	}
	return root, nil
}

func (c *Client) discover(ctx context.Context, root serviceRoot) error {
	systems, err := c.candidates(ctx, root)
	switch {
	case err != nil:
		return err
	case len(systems) == 0:
		return errors.New("the BMC lists no system")
	case len(systems) > 1:
		return fmt.Errorf("the BMC has %d systems; add one of these to bmc.url: %s", len(systems), paths(systems))
	}
	c.system = systems[0].Path
	s, err := c.readSystem(ctx)
	if err != nil {
		return err
	}
	if c.manager == "" && len(s.Links.ManagedBy) > 0 {
		c.manager = s.Links.ManagedBy[0].Path
	}
	c.quirks.expect(s.Manufacturer)
	return nil
}

// candidates are the systems that the URL may mean.
func (c *Client) candidates(ctx context.Context, root serviceRoot) ([]link, error) {
	path := c.config.URL.EscapedPath()
	if path == "" || path == "/redfish" || path == rootPath || path == rootPath+"/Systems" {
		return c.members(ctx, root.Systems.Path)
	}
	var named struct {
		Type  string `json:"@odata.type"`
		Links struct{ ManagerForServers []link }
	}
	_, err := c.get(ctx, path, &named)
	switch {
	case err != nil && !hasStatus(err, http.StatusNotFound):
		return nil, err
	case strings.HasPrefix(named.Type, "#ComputerSystem."):
		return []link{{path}}, nil
	case strings.HasPrefix(named.Type, "#Manager."):
		c.manager = path
		if len(named.Links.ManagerForServers) > 0 {
			return named.Links.ManagerForServers, nil
		}
		return c.members(ctx, root.Systems.Path)
	}
	systems, err := c.members(ctx, root.Systems.Path)
	if err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%s is not a system or a manager; the BMC's systems are: %s", path, paths(systems))
}

func (c *Client) members(ctx context.Context, path string) ([]link, error) {
	var all []link
	for seen := map[string]bool{}; path != "" && !seen[path]; {
		seen[path] = true
		var page struct {
			Members []link
			Next    string `json:"Members@odata.nextLink"`
		}
		if _, err := c.get(ctx, path, &page); err != nil {
			return nil, err
		}
		all, path = append(all, page.Members...), page.Next
	}
	return all, nil
}

func paths(links []link) string {
	var all []string
	for _, l := range links {
		all = append(all, l.Path)
	}
	return strings.Join(all, ", ")
}
