package kubelet

import (
	"reflect"
	"strings"
	"testing"
)

// setupOf gives the class a document, or the group flags.
func setupOf(image Image, settings string) Setup {
	if strings.HasPrefix(settings, "{") {
		return Setup{Image: image, Documents: []Document{{Source: Class, JSON: []byte(settings)}}}
	}
	return Setup{Image: image, Arguments: []Arguments{{Source: GroupFlags, Items: strings.Fields(settings)}}}
}

func verdict(t *testing.T, setup Setup, minor int, want string) {
	t.Helper()
	problems := Check(setup, minor)
	if want == "" && len(problems) > 0 {
		t.Errorf("on 1.%d, got %+v, want no problem", minor, problems)
	}
	if want != "" && (len(problems) != 1 || !strings.Contains(problems[0].Text, want)) {
		t.Errorf("on 1.%d, got %+v, want one problem with %q", minor, problems, want)
	}
}

// The end-to-end tests stop the real kubelet before it comes to these rules.
func TestRulesThatKubeletAppliesAfterItsValidation(t *testing.T) {
	const static = "--cpu-manager-policy=static "
	const numa = "--topology-manager-policy=restricted --topology-manager-policy-options="
	for settings, want := range map[string]string{
		"--eviction-hard=memory.available<0%,containerfs.available<1Gi": "",
		"--eviction-hard=memory.available<0":                            "above zero",
		"--eviction-hard=memory.available<101%":                         "up to 100%",
		"--eviction-hard=memory.free<1Gi":                               "memory.free is unknown",
		"--eviction-soft=memory.available<1Gi":                          "needs a matching entry",
		"--eviction-soft-grace-period=memory.available=1d":              "a duration",
		"--eviction-minimum-reclaim=nodefs.available=0":                 "",
		"--eviction-minimum-reclaim=nodefs.available=0%":                "above 0%",
		"--kube-reserved=gpu=1":                                         "gpu is unknown",
		"--system-reserved=memory=1GB":                                  "a quantity",
		"--qos-reserved=memory=1Gi":                                     "a whole percentage",
		"--cgroup-driver=systemdd":                                      "cgroupfs, systemd",
		"--authorization-mode=RBAC":                                     "AlwaysAllow, Webhook",
		"--cloud-provider=aws":                                          "one of external",
		"--container-log-max-size=10MB":                                 "a quantity",
		"--allowed-unsafe-sysctls=vm.max_map_count":                     "only sysctls",
		"--sync-frequency=0s":                                           "at least 1ns",
		"--exit-on-lock-contention":                                     "needs --lock-file",
		"--memory-manager-policy=Static":                                "needs reservedMemory",
		"--register-with-taints=a=1:NoExecute,a=2:NoExecute":            "two taints",
		`{"configMapAndSecretChangeDetectionStrategy": "Poll"}`:         "Get, Cache, Watch",

		static:                                "",
		static + "--kube-reserved=memory=1Gi": "needs some cpu",

		"--cpu-manager-policy-options=full-pcpus-only=true":          "set the policy to static",
		static + "--cpu-manager-policy-options=full-pcpus-only=yes":  "true or false",
		static + "--cpu-manager-policy-options=full-cpus=true":       "no option",
		static + "--cpu-manager-policy-options=align-by-socket=true": "CPUManagerPolicyAlphaOptions",

		numa + "max-allowable-numa-nodes=16": "",
		numa + "max-allowable-numa-nodes=4":  "from 8",
	} {
		t.Run(settings, func(t *testing.T) { verdict(t, setupOf(AL2023, settings), 34, want) })
	}
}

func TestEachVersionHasItsOwnFlagsGatesAndDefaults(t *testing.T) {
	for _, c := range []struct {
		settings      string
		starts, stops int
		want          string
	}{
		{"--pod-infra-container-image=a", 34, 35, "after 1.34"},
		{"--fail-cgroupv1=false", 31, 30, "before 1.31"},
		{"--feature-gates=CPUManager=true", 32, 33, "no feature gate"},
		{"--feature-gates=NodeSwap=false", 33, 34, "can no longer be turned off"},
		{"--cpu-cfs-quota-period=10ms", 36, 35, "CustomCPUCFSQuotaPeriod (false, the node's default)"},
		{`{"shutdownGracePeriod": "20s"}`, 33, 34, "(30s, the node's default)"},
		{`{"shutdownGracePeriodCriticalPods": "1m"}`, 34, 33, "(0s, the node's default)"},
		{`{"memorySwap": {"swapBehavior": "NoSwap"}}`, 30, 29, ""},
		{"--a-new-flag=1", Newest + 1, Newest, "no flag"},
		{"--feature-gates=ANewGate=true", Newest + 1, Newest, "no feature gate"},
	} {
		t.Run(c.settings, func(t *testing.T) {
			setup := setupOf(AL2023, c.settings)
			verdict(t, setup, c.starts, "")
			problems := Check(setup, c.stops)
			if len(problems) == 0 || !problems[0].Certain || !strings.Contains(problems[0].Text, c.want) {
				t.Errorf("on 1.%d, got %+v, want a certain problem with %q", c.stops, problems, c.want)
			}
		})
	}
}

func TestWithoutAVersionAProblemIsCertainOnlyIfNoVersionStarts(t *testing.T) {
	for settings, want := range map[string][]bool{
		"--cloud-config=a":                              {false},
		"--cloud-config=a --port=0":                     {false, true},
		"--fail-cgroupv1 --keep-terminated-pod-volumes": {true, true},
	} {
		var got []bool
		for _, problem := range Check(setupOf(AL2, settings), 0) {
			got = append(got, problem.Certain)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got the certainties %v, want %v", settings, got, want)
		}
	}
}

func TestACommandLineThatKubeletCannotRead(t *testing.T) {
	for settings, want := range map[string]string{
		"--v=2 stray":            "a word in item 2 of the flags is not a flag",
		"--max-pods":             "needs a value",
		`--cluster-domain="a`:    "never closed",
		`--cluster-domain="a b"`: "",
		"--version":              "print and exit",
		"--network-plugin cni":   "no flag --network-plugin",
	} {
		t.Run(settings, func(t *testing.T) { verdict(t, setupOf(AL2, settings), 32, want) })
	}
}

func TestNoProblemQuotesAValueOfUserData(t *testing.T) {
	items := []string{"hunter2", "--node-labels=a=hunter2!", "--eviction-hard=memory.available<hunter2", "--port hunter2", "--x hunter2", "'hunter2"}
	for _, f := range fields() {
		if f.flag != "" && f.typ.Kind() != reflect.Map {
			items = append(items, "--"+f.flag+"=hunter2")
		}
	}
	var setups []Setup
	for _, item := range items {
		setups = append(setups, Setup{Arguments: []Arguments{{Source: UserData, Items: []string{item}}}})
	}
	for _, f := range fields() {
		for _, value := range []string{`"hunter2"`, `["hunter2"]`, `{"cpu": "hunter2"}`} {
			keys := strings.Split(strings.ToUpper(f.path), ".")
			document := `{"` + strings.Join(keys, `": {"`) + `": ` + value + strings.Repeat("}", len(keys))
			setups = append(setups, Setup{Documents: []Document{{Source: UserData, JSON: []byte(document)}}})
		}
	}
	refused := 0
	for _, setup := range setups {
		for _, problem := range Check(setup, 34) {
			refused++
			if strings.Contains(problem.Text, "hunter2") || problem.Source != UserData {
				t.Errorf("got %+v, want user data blamed and not quoted", problem)
			}
		}
	}
	if refused < len(setups)/2 {
		t.Errorf("only %d of %d setups were refused", refused, len(setups))
	}
}

func TestEveryHistoryCoversTheKnownVersions(t *testing.T) {
	for _, table := range []map[string]history{gates, cpuOptions, topologyOptions} {
		for name, h := range table {
			if len(h) != Newest-Oldest+1 || strings.Trim(string(h), "-aAbBgGTF") != "" {
				t.Errorf("%s has the history %q, want a stage for each of 1.%d to 1.%d", name, h, Oldest, Newest)
			}
		}
	}
}
