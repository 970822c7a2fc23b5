//go:build linux

package firmware

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"

	"slipway.dev/slipway/internal/installer/job"
)

var le = binary.LittleEndian

// loadOption is a Boot#### variable: UEFI 2.10, section 3.1.3.
type loadOption struct {
	// label is UCS-2, with its terminator.
	label      []byte
	devicePath []byte
}

// optionFor uses the short form of device path, which starts at the partition. The firmware finds
// the disk, on whatever port it is.
func optionFor(esp job.ESP) loadOption {
	const (
		media, hardDrive, filePath = 4, 1, 4
		end, endEntire             = 0x7f, 0xff
		mbr, gpt                   = 1, 2 // both the table's format and the signature's type
	)
	format, signature := byte(gpt), esp.GUID
	if esp.MBR {
		format = mbr
		clear(signature[4:])
	}
	partition := le.AppendUint64(le.AppendUint64(le.AppendUint32(nil, uint32(esp.Number)), esp.Start), esp.Size)
	partition = append(append(partition, signature[:]...), format, format)

	path := appendNode(nil, media, hardDrive, partition)
	path = appendNode(path, media, filePath, ucs2(esp.Loader))
	return loadOption{ucs2(esp.Label), appendNode(path, end, endEntire, nil)}
}

func appendNode(path []byte, kind, subtype byte, data []byte) []byte {
	return append(le.AppendUint16(append(path, kind, subtype), uint16(4+len(data))), data...)
}

func (o loadOption) marshal() []byte {
	const active = 1
	data := le.AppendUint16(le.AppendUint32(nil, active), uint16(len(o.devicePath)))
	return append(append(data, o.label...), o.devicePath...)
}

// parseOption gives the zero value for what is malformed.
func parseOption(data []byte) loadOption {
	const header = 6
	for i := header; i+2 <= len(data); i += 2 {
		if le.Uint16(data[i:]) != 0 {
			continue
		}
		if rest, length := data[i+2:], int(le.Uint16(data[4:])); length <= len(rest) {
			return loadOption{data[header : i+2], rest[:length]}
		}
		break
	}
	return loadOption{}
}

func (o loadOption) isOurs() bool {
	return bytes.HasPrefix(o.label, ucs2(labelPrefix)[:2*len(labelPrefix)])
}

// sameLoader allows for firmware that has put the disk's full path before the short form.
func (o loadOption) sameLoader(short loadOption) bool {
	return bytes.HasSuffix(o.devicePath, short.devicePath)
}

func ucs2(s string) []byte {
	var data []byte
	for _, unit := range utf16.Encode([]rune(s + "\x00")) {
		data = le.AppendUint16(data, unit)
	}
	return data
}
