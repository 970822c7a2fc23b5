package redfish

import (
	"errors"
	"strings"
)

// quirks are the ways in which this BMC departs from the standard.
type quirks struct {
	bootOnSettings bool
	nameProtocol   bool
	cdByProfile    bool
	slotPrefix     string
}

// quirkTable knows a quirk by the start of the system's manufacturer, or by words in a refusal,
// where one firmware is sold under many names.
//
// Other habits need no entry, because the way round them suits every BMC:
//
//	Supermicro X10, HPE  BootSourceOverrideMode is absent or read-only: it is not sent (setOverride)
//	Lenovo, AMI          412 or 428 without a fresh ETag: each PATCH reads one (patch)
//	HPE, Dell            the CD is slot 2, or slot 1: the first that takes a CD is used (findDrive)
//	Lenovo               no InsertMedia action: the drive is patched (Insert)
var quirkTable = []struct {
	manufacturer, refusal string
	set                   func(*quirks)
}{
	// AMI (Gigabyte, ASRock Rack) takes a boot override only on the system's SD resource.
	{refusal: "FutureState", set: func(q *quirks) { q.bootOnSettings = true }},
	// AMI wants the protocol beside an image's URL, while others refuse any further parameter.
	{refusal: "TransferProtocolType", set: func(q *quirks) { q.nameProtocol = true }},
	// To an iDRAC 8 or 9, Cd can be the physical drive.
	{manufacturer: "dell", set: func(q *quirks) { q.cdByProfile = true }},
	// XClarity's first slots are for uploads and its own console.
	{manufacturer: "lenovo", set: func(q *quirks) { q.slotPrefix = "EXT" }},
}

func (q *quirks) expect(manufacturer string) {
	for _, entry := range quirkTable {
		if entry.manufacturer != "" && strings.HasPrefix(strings.ToLower(manufacturer), entry.manufacturer) {
			entry.set(q)
		}
	}
}

// adapt calls try again for as long as its refusals reveal new quirks.
func (q *quirks) adapt(try func() error) error {
	for {
		known := *q
		err := try()
		if r, ok := errors.AsType[*refusal](err); ok {
			for _, entry := range quirkTable {
				if entry.refusal != "" && strings.Contains(r.body, entry.refusal) {
					entry.set(q)
				}
			}
		}
		if *q == known {
			return err
		}
	}
}
