// Package family says, as data, how the node operating systems differ. Other
// packages ask for a trait and never compare family names.
package family

// A Name is a value of an EC2NodeClass's amiFamily.
type Name string

// The families.
const (
	AL2          Name = "AL2"
	AL2023       Name = "AL2023"
	Bottlerocket Name = "Bottlerocket"
	Windows2019  Name = "Windows2019"
	Windows2022  Name = "Windows2022"
	Windows2025  Name = "Windows2025"
	Custom       Name = "Custom"
)

// A Disk is a default volume: encrypted gp3.
type Disk struct {
	Device string
	GiB    int32
}

// Traits are the facts about one family.
type Traits struct {
	Name Name
	// OS is the value of the kubernetes.io/os label.
	OS string
	// AccessEntryType is the type of EKS access entry that the node role needs.
	AccessEntryType string

	// Alias is the family's spelling in an image alias; Custom has none.
	Alias string
	// LatestOnly is set when an alias cannot be pinned to a release.
	LatestOnly bool
	// WindowsBuild is the value of the node.kubernetes.io/windows-build label.
	WindowsBuild string
	// UnsupportedSeries lists the instance series, such as "a1", that cannot
	// run the family's images.
	UnsupportedSeries []string

	// Disks apply when the class has no mappings. The first is the root volume.
	Disks []Disk
	// DataDevice holds pods' ephemeral storage; empty means the image's root volume.
	DataDevice string
	// DataGiB is the size assumed for ephemeral storage when neither mapping nor image gives one.
	DataGiB int32
	// RAID0 is set when a class may ask for the RAID0 instance store policy.
	RAID0 bool

	// FixedPods, when above zero, is the pod count in place of the one that
	// follows from the instance type's network interfaces.
	FixedPods int32
	// ReserveByPodCount is set when kube-reserved memory follows the node's
	// pod count. Otherwise it follows the interface formula, whatever maxPods says.
	ReserveByPodCount bool
	// PrivateIPv4Resource is set when nodes advertise vpc.amazonaws.com/PrivateIPv4Address.
	PrivateIPv4Resource bool

	Kubelet Kubelet
}

// Kubelet says which kubelet settings a family's user data can carry.
type Kubelet struct {
	// Configured is set when drover writes the settings, labels and taints at all.
	Configured bool
	// AnyField admits every KubeletConfiguration field and several DNS addresses.
	AnyField bool
	// Flags admits extra command-line flags.
	Flags       bool
	PodsPerCore bool
	// ReservedPIDs admits pid in kubeReserved and systemReserved.
	ReservedPIDs bool
	// FullThreshold admits 100%, which turns an eviction signal off.
	FullThreshold bool
	// ReplacesDefaults is set when kubeReserved and evictionHard replace the
	// node's whole default map instead of overriding it key by key.
	ReplacesDefaults bool
}

func all() []Traits {
	return []Traits{
		al2(), al2023(), bottlerocket(),
		windows(Windows2019, "10.0.17763"), windows(Windows2022, "10.0.20348"), windows(Windows2025, "10.0.26100"),
		custom(),
	}
}

// Of returns a family's traits. An unknown name gets those of Custom, which
// assume the least.
func Of(name Name) Traits {
	for _, traits := range all() {
		if traits.Name == name {
			return traits
		}
	}
	return custom()
}

// Names lists the families.
func Names() []Name {
	var names []Name
	for _, traits := range all() {
		names = append(names, traits.Name)
	}
	return names
}

// Aliases lists the families' spellings in an image alias.
func Aliases() []string {
	var aliases []string
	for _, traits := range all() {
		if traits.Alias != "" {
			aliases = append(aliases, traits.Alias)
		}
	}
	return aliases
}

// ForAlias returns the family that an alias's part before the @ stands for.
func ForAlias(alias string) (Name, bool) {
	for _, traits := range all() {
		if alias != "" && traits.Alias == alias {
			return traits.Name, true
		}
	}
	return "", false
}
