package family

// al2023 hands nodeadm a whole KubeletConfiguration, so any field gets through.
func al2023() Traits {
	return Traits{
		Name: AL2023, Alias: "al2023", OS: "linux", AccessEntryType: "EC2_LINUX",
		UnsupportedSeries: []string{"a1"},
		Disks:             []Disk{{"/dev/xvda", 20}}, DataGiB: 20, RAID0: true,
		Kubelet: Kubelet{
			Configured: true, AnyField: true, Flags: true, PodsPerCore: true, ReservedPIDs: true, FullThreshold: true,
		},
	}
}
