package family

// al2 configures kubelet by flags, and a flag overrides a whole map of the
// configuration file that bootstrap.sh writes.
func al2() Traits {
	return Traits{
		Name: AL2, Alias: "al2", OS: "linux", AccessEntryType: "EC2_LINUX",
		Disks: []Disk{{"/dev/xvda", 20}}, DataGiB: 20, RAID0: true,
		Kubelet: Kubelet{
			Configured: true, Flags: true, PodsPerCore: true, ReservedPIDs: true, FullThreshold: true,
			ReplacesDefaults: true,
		},
	}
}
