package build

import (
	"path"
	"slices"
	"strings"
)

// The lists below are of paths under kernel/, with no suffix. A pattern also
// matches all that is in a folder of that name. What a kept module depends on
// is kept whatever they say.

var kept = strings.Fields(`
	drivers/net/ethernet drivers/net/phy drivers/net/mdio drivers/net/pcs drivers/net/usb drivers/net/bonding net/8021q
	drivers/net/virtio_net drivers/net/hyperv drivers/net/vmxnet3 drivers/net/xen-netfront net/packet/af_packet
	drivers/virtio/virtio_pci drivers/virtio/virtio_mmio drivers/hv/hv_vmbus

	drivers/scsi drivers/message/fusion drivers/ata drivers/nvme/host/nvme drivers/nvme/host/nvme-apple drivers/ufs
	drivers/mmc/core/mmc_block drivers/mmc/core/pwrseq* drivers/mmc/host drivers/misc/cardreader
	drivers/block/virtio_blk drivers/block/xen-blkfront drivers/block/mtip32xx drivers/pci/controller
	drivers/usb/host drivers/usb/storage/usb-storage drivers/usb/storage/uas

	drivers/hid/hid-generic drivers/hid/usbhid/usbhid drivers/input/serio/hyperv-keyboard
	drivers/char/hw_random drivers/iommu/virtio-iommu

	fs/ext4 fs/xfs fs/btrfs fs/fat/vfat fs/efivarfs fs/isofs
	fs/nls/nls_ascii fs/nls/nls_cp437 fs/nls/nls_iso8859-1 fs/nls/nls_utf8
	crypto/crc32* crypto/crc64* crypto/crct10dif* crypto/xxhash* crypto/blake2b*
`)

// keptOnARM is what a board's NICs and disks reach through the device tree, and so don't declare.
var keptOnARM = strings.Fields(`
	drivers/bus drivers/clk drivers/dma drivers/extcon drivers/gpio drivers/hwspinlock drivers/i2c/busses drivers/i2c/muxes
	drivers/interconnect drivers/iommu drivers/irqchip drivers/mailbox drivers/mfd drivers/mux drivers/net/dsa net/dsa
	drivers/nvmem drivers/phy drivers/pinctrl drivers/pmdomain drivers/regulator drivers/reset drivers/rpmsg drivers/soc
	drivers/spi drivers/spmi drivers/firmware/arm_scmi drivers/firmware/arm_scpi
	drivers/usb/chipidea drivers/usb/common drivers/usb/dwc2 drivers/usb/dwc3 drivers/usb/phy drivers/usb/misc/onboard*
`)

// dropped are the exceptions: switch chips, storage that needs a login or a
// fabric set up first, targets, tapes, PCMCIA, modems, and glue for cameras and displays.
var dropped = strings.Fields(`
	drivers/net/ethernet/mellanox/mlxsw drivers/net/ethernet/marvell/prestera drivers/net/ethernet/rocker
	drivers/net/ethernet/*/*_cs drivers/net/ethernet/chelsio/inline_crypto drivers/net/ethernet/chelsio/libcxgb
	drivers/net/ethernet/broadcom/cnic
	drivers/net/usb/hso drivers/net/usb/cdc-phonet drivers/net/usb/cdc_mbim drivers/net/usb/qmi_wwan
	drivers/net/usb/huawei_cdc_ncm drivers/net/usb/sierra_net drivers/net/usb/ipheth
	drivers/scsi/*iscsi* drivers/scsi/bnx2i drivers/scsi/bnx2fc drivers/scsi/cxgbi drivers/scsi/qedi drivers/scsi/qedf
	drivers/scsi/qla4xxx drivers/scsi/fcoe drivers/scsi/csiostor drivers/scsi/elx drivers/scsi/scsi_transport_srp
	drivers/scsi/st drivers/scsi/ch drivers/scsi/sg drivers/scsi/scsi_debug drivers/scsi/qla2xxx/tcm_qla2xxx
	drivers/message/fusion/mptlan drivers/message/fusion/mptctl drivers/bus/mhi
	drivers/scsi/pcmcia drivers/ata/pata_pcmcia drivers/usb/host/*_cs drivers/mmc/host/sdricoh_cs
	drivers/clk/*/*camcc* drivers/clk/*/*dispcc* drivers/clk/*/*gpucc* drivers/clk/*/*videocc* drivers/clk/*/mmcc* drivers/clk/*/lpass*
	drivers/soc/qcom/pmic_glink_altmode drivers/phy/qualcomm/phy-qcom-qmp-combo
`)

// providers may answer a soft dependency by an alias, such as sha256.
var providers = strings.Fields(`crypto arch/*/crypto lib/crc*`)

// essentials are the modules without which a feature fails.
var essentials = strings.Fields(`sd_mod nvme ahci bonding 8021q ext4 vfat efivarfs`)

func wanted(file, arch string) bool {
	return (matches(kept, file) || arch == "arm64" && matches(keptOnARM, file)) && !matches(dropped, file)
}

func matches(patterns []string, file string) bool {
	plain, _ := cutCodec(strings.TrimPrefix(file, "kernel/"))
	for name := strings.TrimSuffix(plain, ".ko"); name != "."; name = path.Dir(name) {
		if slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok }) {
			return true
		}
	}
	return false
}

// shortcomings warns of inputs that look incomplete.
func shortcomings(k *kernel, modules moduleSet, firmware []member) (warnings []string) {
	missing := slices.DeleteFunc(slices.Clone(essentials), func(name string) bool { return modules[name] != nil || k.builtIn(name) })
	if len(missing) > 0 {
		warnings = append(warnings, "kernel "+k.release+" has no "+strings.Join(missing, ", ")+
			"; use a kernel for real hardware, with all its packages of modules")
	}
	for _, m := range modules {
		if len(firmware) == 0 && len(m.firmware) > 0 {
			return append(warnings, "there is no firmware, without which some NICs and storage controllers don't work, such as bnx2x, qede and qla2xxx; add the distribution's firmware packages")
		}
	}
	return warnings
}
