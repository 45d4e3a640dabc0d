package builtin

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodedrover/drover/shared/aws/instancetype"
)

const amazonVendor = "1d0f"

// fromType fills in NFD's own features, as far as an instance type tells them.
func (d *discovery) fromType(t instancetype.Type) {
	// For Graviton NFD reports something other than EC2's name for its maker.
	if t.CPUManufacturer == "Intel" || t.CPUManufacturer == "AMD" {
		d.labelled("cpu.model", "cpu", "model.", elements{"vendor_id": t.CPUManufacturer})
	}
	if t.Nitro() {
		d.attributes("system.dmiid", elements{"sys_vendor": "Amazon EC2", "product_name": t.Name})
	}
	localSSD := t.Storage.InstanceStoreGB > 0 && !t.Storage.Rotational
	if t.Storage.EBSNVMe || localSSD {
		d.instance("storage.block", elements{"rotational": "0"})
		d.label("storage", "nonrotationaldisk", "true")
	}
	if t.Storage.Rotational {
		d.instance("storage.block", elements{"rotational": "1"})
	}
	if t.Network.ENA {
		d.instance("pci.device", elements{"vendor": amazonVendor, "class": "0200"})
	}
	for _, device := range slices.Concat(t.GPUs, t.Neuron) {
		vendor := map[string]string{instancetype.NVIDIA: "10de", instancetype.AMD: "1002", "AWS": amazonVendor}[device.Manufacturer]
		class := pciClass(device)
		for i := int32(0); vendor != "" && i < device.Count; i++ {
			d.instance("pci.device", elements{"vendor": vendor, "class": class})
		}
		if class != "" {
			d.label("pci", class+"_"+vendor+".present", "true")
		}
	}
}

// pciClass knows NVIDIA's data centre GPUs, which present as 3D controllers. No
// API gives a class, so any other device goes without.
func pciClass(device instancetype.Device) string {
	headless := []string{"A100", "A10G", "B200", "H100", "H200", "K80", "L4", "L40S", "T4", "T4G", "V100"}
	if device.Manufacturer == instancetype.NVIDIA && slices.Contains(headless, strings.ToUpper(device.Model)) {
		return "0302"
	}
	return ""
}

// figure spells a number, and zero as unknown.
func figure[N int32 | int64](n N) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(int64(n), 10)
}

func (d *discovery) ec2Type(t instancetype.Type) {
	_, size, _ := strings.Cut(t.Name, ".")
	d.attributes("ec2.instance", elements{
		"type": t.Name, "family": t.Series(), "size": size, "architecture": t.Architecture, "cpu_manufacturer": t.CPUManufacturer,
		"vcpus": figure(t.VCPUs), "memory_mib": figure(t.MemoryMiB), "hypervisor": t.Hypervisor,
		"bare_metal": strconv.FormatBool(t.BareMetal), "burstable": strconv.FormatBool(t.Burstable),
	})
	d.attributes("ec2.network", elements{
		"bandwidth_mbps": figure(t.Network.BaselineMbps()), "ena": strconv.FormatBool(t.Network.ENA), "efa_supported": strconv.FormatBool(t.Network.EFAs > 0),
		"efa_interfaces": figure(t.Network.EFAs), "encryption_in_transit": strconv.FormatBool(t.Network.EncryptionInTransit),
	})
	d.attributes("ec2.storage", elements{
		"instance_store_gb": strconv.FormatInt(t.Storage.InstanceStoreGB, 10), "instance_store_nvme": strconv.FormatBool(t.Storage.InstanceStoreNVMe),
		"ebs_bandwidth_mbps": figure(t.Storage.EBSMbps),
	})
	for feature, devices := range map[string][]instancetype.Device{"ec2.gpu": t.GPUs, "ec2.neuron": t.Neuron} {
		if len(devices) > 0 {
			first := devices[0] // No type mixes models.
			d.attributes(feature, elements{
				"manufacturer": first.Manufacturer, "model": notInLabels.ReplaceAllString(first.Model, "-"),
				"count": figure(first.Count), "memory_mib": figure(first.MemoryMiB), "cores": figure(first.Cores),
			})
		}
	}
}

// ec2Launch adds what depends on the image and on how the instance was launched.
func (d *discovery) ec2Launch(f Facts) {
	i := f.Instance
	d.attributes("ec2.image", elements{"id": cmp.Or(i.Image, f.Image.ID), "name": f.Image.Name})
	if i.ID == "" {
		return
	}
	if !f.Image.Created.IsZero() {
		d.attributes("ec2.image_age", elements{"days": strconv.Itoa(int(f.Now.Sub(f.Image.Created).Hours() / 24))})
	}
	bought := i.Lifecycle
	if bought == "" && i.Reserved {
		bought = "reserved"
	}
	d.attributes("ec2.launch", elements{
		"capacity_type": cmp.Or(bought, "on-demand"), "enclaves": strconv.FormatBool(i.Enclaves), "tpm": strconv.FormatBool(i.TPM != ""), "boot_mode": i.BootMode,
	})
	if i.ThreadsPerCore > 0 {
		d.labelled("cpu.topology", "cpu", "", elements{"hardware_multithreading": strconv.FormatBool(i.ThreadsPerCore > 1)})
	}
}
