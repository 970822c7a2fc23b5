package tftp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	defaultBlockSize = 512
	minBlockSize     = 8
	// These fill a frame of 1500 bytes. Much firmware can't join fragments.
	maxBlockSizeIPv4 = 1468
	maxBlockSizeIPv6 = 1448
	maxWindow        = 32
	// maxTimeout, in seconds, keeps a client that has gone from holding a slot for long.
	maxTimeout = 10
)

// request is a read request. An option is zero if the client left it out, or gave a value that can't be granted.
type request struct {
	name                       string
	blockSize, window, timeout int
	wantsSize                  bool
}

// errNotRequest gets no reply, so that two servers can't keep each other busy.
var errNotRequest = errors.New("not a request")

// parseRequest gives a *refusal for an error that the client should hear of.
func parseRequest(packet []byte) (request, error) {
	switch op, _ := header(packet); op {
	case opRead:
	case opWrite:
		return request{}, &refusal{codeDenied, "this server is read-only"}
	default:
		return request{}, errNotRequest
	}
	fields := strings.Split(string(packet[2:]), "\x00")
	fields = fields[:len(fields)-1] // what follows the last zero is no field
	if len(fields) < 2 {
		return request{}, errNotRequest
	}
	if !strings.EqualFold(fields[1], "octet") {
		return request{}, &refusal{codeIllegal, "use octet (binary) mode"}
	}
	name, ok := cleanName(fields[0])
	if !ok {
		return request{}, &refusal{codeDenied, "bad file name"}
	}
	r := request{name: name}
	for options := fields[2:]; len(options) >= 2; options = options[2:] {
		n, err := strconv.Atoi(options[1])
		switch option := strings.ToLower(options[0]); {
		case err != nil:
		case option == "tsize":
			r.wantsSize = true
		case option == "blksize" && n >= minBlockSize:
			r.blockSize = n
		case option == "windowsize" && n >= 1:
			r.window = min(n, maxWindow)
		case option == "timeout" && n >= 1 && n <= maxTimeout:
			r.timeout = n
		}
	}
	return r, nil
}

// cleanName makes a relative path with slashes, and reports false for one that could leave the served folder.
func cleanName(name string) (string, bool) {
	// Some firmware reads past the name in the DHCP reply, and takes the end option with it.
	name = strings.TrimSuffix(name, "\xff")
	name = strings.ReplaceAll(name, `\`, "/")
	if slices.Contains(strings.Split(name, "/"), "..") || strings.ContainsFunc(name, unicode.IsControl) {
		return "", false
	}
	name = path.Clean("/" + name)[1:]
	return name, fs.ValidPath(name)
}

// fit lowers the block size to what reaches client in one frame.
func (r request) fit(client netip.Addr) request {
	limit := maxBlockSizeIPv6
	if client.Is4() {
		limit = maxBlockSizeIPv4
	}
	r.blockSize = min(r.blockSize, limit)
	return r
}

// optionAck gives the packet that grants r's options, or nil if there are none.
func (r request) optionAck(size int64) []byte {
	var options []byte
	grant := func(name string, value int64) {
		if value > 0 { // also for tsize: curl fails on a size of zero
			options = fmt.Appendf(options, "%s\x00%d\x00", name, value)
		}
	}
	if r.wantsSize {
		grant("tsize", size)
	}
	grant("blksize", int64(r.blockSize))
	grant("timeout", int64(r.timeout))
	grant("windowsize", int64(r.window))
	if options == nil {
		return nil
	}
	return append(binary.BigEndian.AppendUint16(nil, opOptionAck), options...)
}
