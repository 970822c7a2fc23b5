package redfish

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"slipway.dev/slipway/internal/bmc/driver"
)

// refusal is an answer other than success.
type refusal struct {
	request string
	status  int
	message string // the BMC's own words
	body    string // for quirks to match; never shown
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("%s: %d %s", r.request, r.status, http.StatusText(r.status))
	if r.message != "" {
		text += ": " + r.message
	}
	return text
}

func (r *refusal) Is(target error) bool {
	return target == driver.ErrBusy && r.status == http.StatusServiceUnavailable
}

func hasStatus(err error, statuses ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(statuses, r.status)
}

type message struct {
	ID      string `json:"MessageId"`
	Message string
}

func (c *Client) refusal(req *http.Request, status int, body []byte) *refusal {
	var answer struct {
		Error struct {
			Message string
			Info    []message `json:"@Message.ExtendedInfo"`
		}
	}
	_ = json.Unmarshal(body, &answer) // An error page has nothing to add to its status.
	messages := answer.Error.Info
	if len(messages) == 0 {
		messages = []message{{Message: answer.Error.Message}}
	}
	return &refusal{req.Method + " " + req.URL.EscapedPath(), status, c.quote(messages), string(body)}
}

// quote makes the BMC's words fit to show. Some repeat the request, and iLO gives only IDs.
func (c *Client) quote(messages []message) string {
	var parts []string
	for _, m := range messages {
		parts = append(parts, cmp.Or(m.Message, m.ID))
	}
	text := strings.Join(parts, " ")
	for _, secret := range []string{c.config.Password, c.token} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.500s", strings.Join(words, " "))
}
