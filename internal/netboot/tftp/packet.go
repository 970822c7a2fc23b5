package tftp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
)

// The kinds of packet.
const (
	opRead uint16 = iota + 1
	opWrite
	opData
	opAck
	opError
	opOptionAck
)

// headerSize is that of an opcode and a block number or error code.
const headerSize = 4

// The error codes.
const (
	codeOther uint16 = iota
	codeNotFound
	codeDenied
	_
	codeIllegal
)

func putHeader(packet []byte, op, number uint16) {
	binary.BigEndian.PutUint16(packet, op)
	binary.BigEndian.PutUint16(packet[2:], number)
}

// header gives zeros for a packet that is too short to have one.
func header(packet []byte) (op, number uint16) {
	if len(packet) < headerSize {
		return 0, 0
	}
	return binary.BigEndian.Uint16(packet), binary.BigEndian.Uint16(packet[2:])
}

// refusal is an error packet.
type refusal struct {
	code    uint16
	message string
}

func (r *refusal) Error() string { return fmt.Sprintf("TFTP error %d, %q", r.code, r.message) }

func (r *refusal) packet() []byte {
	packet := make([]byte, headerSize+len(r.message)+1)
	putHeader(packet, opError, r.code)
	copy(packet[headerSize:], r.message)
	return packet
}

func parseRefusal(packet []byte) *refusal {
	_, code := header(packet)
	message, _, _ := bytes.Cut(packet[headerSize:], []byte{0})
	return &refusal{code, string(message)}
}

// refusalFor keeps the text of err, which may name local paths, from the client.
func refusalFor(err error) *refusal {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &refusal{codeNotFound, "file not found"}
	case errors.Is(err, fs.ErrPermission):
		return &refusal{codeDenied, "access denied"}
	}
	return &refusal{codeOther, "the server could not read the file"}
}
