package redfish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"path"
	"strings"

	"slipway.dev/slipway/internal/bmc/driver"
)

// bootVirtualCD imports a configuration profile, which is the one way that iDRAC 8 and 9 share.
func (c *Client) bootVirtualCD(ctx context.Context) error {
	if c.manager == "" {
		return errors.New("the system names no manager; put the iDRAC's path in bmc.url")
	}
	var profile struct {
		ShareParameters struct{ Target string }
		ImportBuffer    string
	}
	profile.ShareParameters.Target = "ALL"
	// The job fails on white space between the elements.
	profile.ImportBuffer = `<SystemConfiguration><Component FQDD="` + html.EscapeString(path.Base(c.manager)) + `">` +
		`<Attribute Name="ServerBoot.1#BootOnce">Enabled</Attribute>` +
		`<Attribute Name="ServerBoot.1#FirstBootDevice">VCD-DVD</Attribute>` +
		`</Component></SystemConfiguration>`
	res, err := c.post(ctx, strings.TrimSuffix(c.manager, "/")+"/Actions/Oem/EID_674_Manager.ImportSystemConfiguration", profile)
	if err != nil || res.status != http.StatusAccepted {
		return err
	}
	late := fmt.Errorf("%w, but its job has not ended; look at the iDRAC's job queue", driver.ErrNoEffect)
	return driver.Await(ctx, late, func() (bool, error) { return c.jobDone(ctx, res.location()) })
}

func (c *Client) jobDone(ctx context.Context, path string) (bool, error) {
	res, err := c.do(ctx, request{method: http.MethodGet, path: path})
	if err != nil {
		return false, err
	}
	var task struct {
		TaskState, TaskStatus string
		Messages              []message
	}
	_ = json.Unmarshal(res.body, &task) // A task monitor may answer with its status alone.
	switch task.TaskState {
	case "":
		return res.status != http.StatusAccepted, nil
	case "Completed":
		if task.TaskStatus != "Critical" {
			return true, nil
		}
	case "Exception", "Killed", "Cancelled":
	default:
		return false, nil
	}
	return false, fmt.Errorf("the iDRAC's job failed: %s", c.quote(task.Messages))
}
