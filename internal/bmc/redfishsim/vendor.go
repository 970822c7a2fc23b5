package redfishsim

import (
	"maps"
	"slices"
)

// Vendor is whose BMC to imitate.
type Vendor string

// The vendors.
const (
	// DMTF follows the standard.
	DMTF Vendor = ""
	// Gigabyte runs AMI's firmware, which takes a boot override only on the system's SD resource.
	Gigabyte Vendor = "gigabyte"
	// SupermicroX10 has no BootSourceOverrideMode, and no standard virtual media.
	SupermicroX10 Vendor = "supermicro-x10"
	// Lenovo answers 412 to a missing or stale ETag, and takes media by PATCH on its EXT slots.
	Lenovo Vendor = "lenovo"
	// Dell is an iDRAC 8 or 9, for which Cd is the physical drive. The virtual one is slot 1.
	Dell Vendor = "dell"
	// HPE has a floppy in slot 1 and the CD in slot 2, and a boot mode that cannot be written.
	HPE Vendor = "hpe"
)

// Vendors lists every vendor.
func Vendors() []Vendor { return slices.Sorted(maps.Keys(models)) }

// model is all that sets a vendor apart.
type model struct {
	manufacturer, systemID, managerID string

	noBootMode, fixedBootMode bool
	bootOnSettings            bool
	withoutETag               int // the status for a PATCH with no If-Match; 0 accepts it

	slots          []slot
	mediaOnManager bool
	mediaByPatch   bool
	needsProtocol  bool // InsertMedia must name the TransferProtocolType
	imageOnly      bool // InsertMedia takes no other parameter
	cdIsPhysical   bool
}

type slot struct {
	id     string
	types  []string
	upload bool // for files uploaded to the BMC: it takes no URL
	boots  bool
}

var (
	optical   = []string{"CD", "DVD"}
	removable = []string{"Floppy", "USBStick"}
	anyMedia  = []string{"CD", "DVD", "USBStick"}
)

var models = map[Vendor]model{
	DMTF: {
		manufacturer: "Slipway", systemID: "1", managerID: "1",
		slots: []slot{{id: "CD1", types: optical, boots: true}},
	},
	Gigabyte: {
		manufacturer: "GIGABYTE", systemID: "Self", managerID: "Self",
		bootOnSettings: true, withoutETag: 428,
		slots: []slot{{id: "CD1", types: []string{"CD"}, boots: true}}, mediaOnManager: true, needsProtocol: true,
	},
	SupermicroX10: {
		manufacturer: "Supermicro", systemID: "1", managerID: "1",
		noBootMode: true,
	},
	Lenovo: {
		manufacturer: "Lenovo", systemID: "1", managerID: "1",
		withoutETag:  412,
		slots:        []slot{{id: "RDOC1", types: anyMedia, upload: true}, {id: "EXT1", types: optical, boots: true}},
		mediaByPatch: true,
	},
	Dell: {
		manufacturer: "Dell Inc.", systemID: "System.Embedded.1", managerID: "iDRAC.Embedded.1",
		slots:        []slot{{id: "1", types: anyMedia, boots: true}, {id: "2", types: anyMedia}},
		cdIsPhysical: true,
	},
	HPE: {
		manufacturer: "HPE", systemID: "1", managerID: "1",
		fixedBootMode:  true,
		slots:          []slot{{id: "1", types: removable}, {id: "2", types: optical, boots: true}},
		mediaOnManager: true, imageOnly: true,
	},
}
