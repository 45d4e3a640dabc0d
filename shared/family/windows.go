package family

import "strings"

// windows has no RAID0, because nothing on the image would set the array up.
func windows(name Name, build string) Traits {
	return Traits{
		Name: name, Alias: strings.ToLower(string(name)), OS: "windows", AccessEntryType: "EC2_WINDOWS",
		LatestOnly: true, WindowsBuild: build,
		Disks: []Disk{{"/dev/sda1", 50}}, DataGiB: 50,
		FixedPods: 110, ReserveByPodCount: true, PrivateIPv4Resource: true,
		Kubelet: Kubelet{Configured: true, Flags: true, PodsPerCore: true, ReservedPIDs: true, FullThreshold: true},
	}
}
