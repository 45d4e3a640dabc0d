package kubelet

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/cpuset"
)

var (
	reservable = []string{"cpu", "memory", "ephemeral-storage", "pid"}
	signals    = []string{
		"memory.available", "allocatableMemory.available", "pid.available", "nodefs.available", "nodefs.inodesFree",
		"imagefs.available", "imagefs.inodesFree", "containerfs.available", "containerfs.inodesFree",
	}
)

// checkEntries checks a map's keys against a list, and its values with valid.
func (c *checker) checkEntries(path string, values map[string]string, keys []string, valid func(string) bool, want string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(keys, key) {
			c.refusef("%s is unknown: use %s", c.named(path+"."+key), strings.Join(keys, ", "))
		} else if !valid(values[key]) {
			c.refusef("%s must be %s", c.valued(path+"."+key, values[key]), want)
		}
	}
}

// sign returns a quantity's, and -1 for text that is no quantity.
func sign(text string) int {
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return -1
	}
	return quantity.Sign()
}

func percent(text string) (value float64, ok bool) {
	number, ok := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(number, 32)
	return value, ok && err == nil
}

func (c *checker) checkReservations() {
	const want = "a quantity that is not negative, such as 500m or 1Gi"
	amount := func(text string) bool { return sign(text) >= 0 }
	c.checkEntries("systemReserved", c.SystemReserved, reservable, amount, want)
	c.checkEntries("kubeReserved", c.KubeReserved, reservable, amount, want)
	share := func(text string) bool {
		value, ok := percent(text)
		return ok && value >= 0 && value <= 100 && !strings.Contains(text, ".")
	}
	c.checkEntries("qosReserved", c.QOSReserved, []string{"memory"}, share, "a whole percentage from 0% to 100%")
}

func (c *checker) checkEviction() {
	threshold := func(text string) bool {
		if value, ok := percent(text); ok {
			return value >= 0 && value <= 100
		}
		return sign(text) > 0
	}
	const want = "a quantity above zero, or a percentage up to 100%, where 0% turns the signal off"
	c.checkEntries("evictionHard", c.EvictionHard, signals, threshold, want)
	c.checkEntries("evictionSoft", c.EvictionSoft, signals, threshold, want)

	period := func(text string) bool {
		duration, err := time.ParseDuration(text)
		return err == nil && duration >= 0
	}
	c.checkEntries("evictionSoftGracePeriod", c.EvictionSoftGracePeriod, signals, period, "a duration that is not negative, such as 90s")

	reclaim := func(text string) bool {
		if value, ok := percent(text); ok {
			return value > 0
		}
		return sign(text) >= 0
	}
	c.checkEntries("evictionMinimumReclaim", c.EvictionMinimumReclaim, signals, reclaim, "a quantity that is not negative, or a percentage above 0%")

	for _, signal := range slices.Sorted(maps.Keys(c.EvictionSoft)) {
		off := c.EvictionSoft[signal] == "0%" || c.EvictionSoft[signal] == "100%"
		if _, timed := c.EvictionSoftGracePeriod[signal]; !timed && !off {
			c.refusef("%s needs a matching entry in %s", c.named("evictionSoft."+signal), c.named("evictionSoftGracePeriod"))
		}
	}
}

func (c *checker) checkEnforcement() {
	if c.SystemCgroups != "" && c.CgroupRoot == "" {
		c.refusef("%s needs %s not to be empty", c.named("systemCgroups"), c.named("cgroupRoot"))
	}
	levels := c.EnforceNodeAllocatable
	enforced := c.valued("enforceNodeAllocatable", levels)
	known := []string{"none", "pods", "system-reserved", "kube-reserved"}
	if c.minor >= 32 {
		known = append(known, "system-reserved-compressible", "kube-reserved-compressible")
	}
	for i, level := range levels {
		switch {
		case !slices.Contains(known, level):
			c.refusef("%s may hold only %s", enforced, strings.Join(known, ", "))
		case slices.Contains(levels[:i], level) && c.minor >= 31:
			c.refusef("%s holds a level twice: remove one", enforced)
		case level == "none" && len(levels) > 1:
			c.refusef("%s may hold none only by itself", enforced)
		case slices.Contains(levels, level+"-compressible"):
			c.refusef("%s holds a level both whole and compressible: remove one", enforced)
		case level != "none":
			c.checkEnforcedLevel(enforced, level)
		}
	}
}

func (c *checker) checkEnforcedLevel(enforced setting, level string) {
	if !c.CgroupsPerQOS {
		c.refusef("%s does not work with %s: make the list empty", enforced, c.valued("cgroupsPerQOS", false))
	}
	if strings.HasPrefix(level, "system-") && c.SystemReservedCgroup == "" {
		c.refusef("%s needs %s to name a cgroup", enforced, c.valued("systemReservedCgroup", ""))
	}
	if strings.HasPrefix(level, "kube-") && c.KubeReservedCgroup == "" {
		c.refusef("%s needs %s to name a cgroup", enforced, c.valued("kubeReservedCgroup", ""))
	}
}

// The options of the CPU manager's static policy, and of the topology manager.
var (
	cpuOptions = map[string]history{
		"full-pcpus-only":                  "BBBBGGGGG",
		"distribute-cpus-across-numa":      "aaaaBBBBB",
		"align-by-socket":                  "aaaaaaaaa",
		"distribute-cpus-across-cores":     "--aaaaaaa",
		"strict-cpu-reservation":           "---aBBGGG",
		"prefer-align-cpus-by-uncorecache": "---aaBBGG",
	}
	topologyOptions = map[string]history{
		"prefer-closest-numa-nodes": "BBBGGGGGG",
		"max-allowable-numa-nodes":  "--BBBBGGG",
	}
)

func (c *checker) checkCPUs() {
	if c.CPUCFSQuotaPeriod.Duration != defaultCFSQuotaPeriod {
		c.needGate(c.valued("cpuCFSQuotaPeriod", c.CPUCFSQuotaPeriod), "CustomCPUCFSQuotaPeriod")
	}
	if c.ReservedSystemCPUs != "" {
		c.checkReservedCPUs()
	}
	// kubelet on Windows has no CPU manager unless a gate adds one.
	if c.setup.Image == Windows {
		return
	}
	policy := c.valued("cpuManagerPolicy", c.CPUManagerPolicy)
	if c.CPUManagerPolicy == "none" && len(c.CPUManagerPolicyOptions) > 0 {
		c.refusef("%s does not work with %s: set the policy to static", c.named("cpuManagerPolicyOptions"), policy)
	}
	if c.CPUManagerPolicy != "static" {
		return
	}
	if c.ReservedSystemCPUs == "" && sign(c.KubeReserved["cpu"]) <= 0 && sign(c.SystemReserved["cpu"]) <= 0 {
		c.refusef("%s needs some cpu in %s or %s", policy, c.named("kubeReserved"), c.named("systemReserved"))
	}
	c.checkPolicyOptions("cpuManagerPolicyOptions", c.CPUManagerPolicyOptions, cpuOptions, "CPUManagerPolicy")
}

func (c *checker) checkReservedCPUs() {
	cpus := c.valued("reservedSystemCPUs", c.ReservedSystemCPUs)
	// The parser would spend memory on each CPU of a range, however long.
	tooLong := func(number string) bool { return len(number) > 4 }
	numbers := strings.FieldsFunc(c.ReservedSystemCPUs, func(r rune) bool { return r == ',' || r == '-' })
	if slices.ContainsFunc(numbers, tooLong) {
		c.refusef("%s names a CPU that no instance has", cpus)
	} else if _, err := cpuset.Parse(c.ReservedSystemCPUs); err != nil {
		c.refusef("%s must list CPUs, such as 0-1,4", cpus)
	}
	const conflict = `%s does not work with %s: set that to ""`
	if c.SystemReservedCgroup != "" {
		c.refusef(conflict, cpus, c.valued("systemReservedCgroup", c.SystemReservedCgroup))
	}
	if c.KubeReservedCgroup != "" {
		c.refusef(conflict, cpus, c.valued("kubeReservedCgroup", c.KubeReservedCgroup))
	}
}

func (c *checker) checkTopology() {
	// kubelet reads the options only for a policy that does something.
	if c.TopologyManagerPolicy != "none" && c.setup.Image != Windows {
		c.checkPolicyOptions("topologyManagerPolicyOptions", c.TopologyManagerPolicyOptions, topologyOptions, "TopologyManagerPolicy")
	}
}

// checkPolicyOptions checks a manager's options. The names of its gates start with gatePrefix.
func (c *checker) checkPolicyOptions(path string, options map[string]string, known map[string]history, gatePrefix string) {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		option := c.valued(path+"."+name, options[name])
		switch known[name].at(c.minor).maturity() {
		case absent:
			if c.minor <= Newest {
				c.refusef("%s is no option of that version: the options are %s", option, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
			}
			continue
		case alpha:
			c.needGate(option, gatePrefix+"AlphaOptions")
		case beta:
			c.needGate(option, gatePrefix+"BetaOptions")
		}
		if name == "max-allowable-numa-nodes" {
			if nodes, err := strconv.Atoi(options[name]); err != nil || nodes < 8 {
				c.refusef("%s must be a whole number from 8", option)
			}
		} else if _, err := strconv.ParseBool(options[name]); err != nil {
			c.refusef("%s must be true or false", option)
		}
	}
}

func (c *checker) checkMemory() {
	if behavior := c.MemorySwap.SwapBehavior; behavior != "" {
		swap := c.valued("memorySwap.swapBehavior", behavior)
		c.needGate(swap, "NodeSwap")
		known := []string{"LimitedSwap", "NoSwap"}
		if c.minor < 30 {
			known = []string{"LimitedSwap", "UnlimitedSwap"}
		}
		if !slices.Contains(known, behavior) {
			c.refusef("%s must be one of %s", swap, strings.Join(known, ", "))
		}
	}
	if factor := c.MemoryThrottlingFactor; factor != nil && (*factor <= 0 || *factor > 1) {
		c.refusef("%s must be above 0, and at most 1", c.valued("memoryThrottlingFactor", *factor))
	}
}

func (c *checker) checkReservedMemory() {
	reserved := c.named("reservedMemory")
	if c.MemoryManagerPolicy == "Static" && len(c.ReservedMemory) == 0 && c.setup.Image != Windows {
		c.refusef("%s needs %s", c.valued("memoryManagerPolicy", "Static"), reserved)
	}
	type limit struct {
		node int32
		name string
	}
	seen := map[limit]bool{}
	for _, reservation := range c.ReservedMemory {
		for name, quantity := range reservation.Limits {
			key := limit{reservation.NUMANode, name}
			known := name == "memory" || strings.HasPrefix(name, "hugepages-")
			if !known || quantity.IsZero() || seen[key] {
				c.refusef("%s takes memory and hugepages-<size>, each above zero and once for each NUMA node", reserved)
			}
			seen[key] = true
		}
	}
}
