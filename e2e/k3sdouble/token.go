//go:build linux

package main

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// token is PASSWORD, or K10HASH::USER:PASSWORD. Its user is ignored: servers log in as server, and agents as node.
type token struct{ hash, password string }

var bootstrapToken = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)

func parseToken(text string) (token, error) {
	rest, full := strings.CutPrefix(text, "K10")
	switch {
	case text == "":
		return token{}, errors.New("token must not be empty")
	case bootstrapToken.MatchString(text):
		return token{}, errors.New("failed to normalize token; must be in format K10<CA-HASH>::<USERNAME>:<PASSWORD> or <PASSWORD>")
	case !full:
		return token{password: text}, nil
	}
	hash, login, found := strings.Cut(rest, "::")
	if found && hash != "" && len(hash) != 2*sha256.Size {
		return token{}, errors.New("invalid token CA hash length")
	}
	if _, password, _ := strings.Cut(login, ":"); password != "" {
		return token{hash, password}, nil
	}
	return token{}, errors.New("invalid token format")
}

// trusts checks the server authority's file, if the token has a hash.
func (t token) trusts(ca string) error {
	if t.hash != "" && t.hash != digest(ca) {
		return fmt.Errorf("token CA hash does not match the Cluster CA certificate hash: %s != %s", t.hash, digest(ca))
	}
	return nil
}

func fullToken(ca, user, password string) string {
	return fmt.Sprintf("K10%s::%s:%s\n", digest(ca), user, password)
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func randomHex(bytes int) string {
	data := make([]byte, bytes)
	_, _ = rand.Read(data)
	return hex.EncodeToString(data)
}
