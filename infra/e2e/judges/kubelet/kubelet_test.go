//go:build e2e

// Package kubelet_test has the real kubelet judge the user data that drover
// renders. kubelet runs without privileges, and stops before it opens anything.
package kubelet_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	kubeletv1 "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
	"github.com/nodedrover/drover/shared/template/userdata"
	"github.com/nodedrover/drover/shared/yamldoc"
)

// A sample is a class with a group.
type sample struct {
	alias string
	// declared settings go in the class's kubelet or the group's kubeletFlags,
	// and own ones in a NodeConfig in the user data.
	declared, own []setting
}

func (s sample) String() string {
	return fmt.Sprintf("%s with %q and the NodeConfig %q", s.alias, s.declared, s.own)
}

func split(t *testing.T, settings []setting) (fields document, flags []string) {
	t.Helper()
	fields = document{}
	for _, s := range settings {
		if s.isFlag() {
			flags = append(flags, string(s))
			continue
		}
		var more document
		if err := yaml.Unmarshal([]byte("{"+s+"}"), &more); err != nil {
			t.Fatalf("%s: %v", s, err)
		}
		fields = merge(fields, more)
	}
	return fields, flags
}

func flow(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (s sample) manifests(t *testing.T) string {
	t.Helper()
	fields, flags := split(t, s.declared)
	class := "amiSelectorTerms: [{alias: " + s.alias + "@latest}]\nkubelet: " + flow(fields)
	if len(s.own) > 0 {
		ownFields, ownFlags := split(t, s.own)
		class += "\nuserData: " + flow(flow(document{
			"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig",
			"spec": document{"kubelet": document{"config": ownFields, "flags": ownFlags}},
		}))
	}
	group := "labels: {team: web, node-role.kubernetes.io/web: ''}\ntaints: [{key: web, effect: NoSchedule}]\nkubeletFlags: " + flow(flags)
	return manifesttest.Class(class) + "---\n" + manifesttest.Group("web", group)
}

// render returns the user data, or why drover refuses the sample. A setting that
// validate lets through with a warning about some versions may yet be refused
// for this one. No other may.
func (s sample) render(t *testing.T) (string, error) {
	t.Helper()
	cfg, warnings, err := manifest.ValidateText("sample.yaml", []byte(s.manifests(t)))
	if err != nil {
		return "", err
	}
	result, err := userdata.Render(userdata.Input{
		Cluster: userdata.Cluster{Name: "prod", Endpoint: "https://127.0.0.1:9", CA: "Y2EK", ServiceCIDR: "127.0.0.0/16"},
		Class:   &cfg.NodeClasses[0], Group: &cfg.NodeGroups[0], MaxPods: 29, Kubelet: version,
	})
	if err != nil && !strings.Contains(fmt.Sprint(warnings), "would not start") {
		t.Errorf("validate says nothing of %s, and the build refuses it: %v", s, err)
	}
	return result.Text, err
}

func (s sample) accepted(t *testing.T) bool {
	t.Helper()
	_, err := s.render(t)
	return err == nil
}

// agree has kubelet judge a sample in a parallel subtest, and returns drover's verdict.
func agree(t *testing.T, k kubelet, s sample) (accepted bool) {
	t.Helper()
	userData, refusal := s.render(t)
	if refusal == nil {
		t.Run("accepted", func(t *testing.T) {
			t.Parallel()
			if reason := k.judge(t, boots[s.alias](t, userData)); reason != "" {
				t.Errorf("drover accepts %s, and kubelet refuses it:\n%s", s, reason)
			}
		})
		return true
	}
	// drover renders nothing for a sample that it refuses. On AL2023 it would
	// have passed the settings on as they are, so kubelet can still be asked.
	isLate := slices.ContainsFunc(slices.Concat(s.own, s.declared), func(s setting) bool { return late.MatchString(string(s)) })
	if s.alias == "al2023" && !isLate && strings.Contains(refusal.Error(), "would not start") {
		t.Run("refused", func(t *testing.T) {
			t.Parallel()
			ownFields, ownFlags := split(t, s.own)
			fields, flags := split(t, s.declared)
			if k.judge(t, nodeadm(t, []document{ownFields, fields}, slices.Concat(ownFlags, flags))) == "" {
				t.Errorf("kubelet accepts %s, and drover refuses it:\n%v", s, refusal)
			}
		})
	}
	return false
}

func TestKubeletTellsAGoodNodeFromABadOne(t *testing.T) {
	k := install(t)
	if reason := k.judge(t, nodeadm(t, nil, nil)); reason != "" {
		t.Errorf("kubelet refuses nodeadm's defaults: %s", reason)
	}
	for want, bad := range map[string]node{
		"must be less than imageGCHighThresholdPercent": nodeadm(t, []document{{"imageGCHighThresholdPercent": 75}}, nil),
		"unknown flag: --container-runtime":             nodeadm(t, nil, []string{"--container-runtime=remote"}),
		"not supported or doesn't exist":                nodeadm(t, nil, []string{"--tls-cipher-suites=none"}),
	} {
		if got := k.judge(t, bad); !strings.Contains(got, want) {
			t.Errorf("got the verdict %q, want %q", got, want)
		}
	}
}

func TestKubeletAgreesOnEachChosenSetting(t *testing.T) {
	k := install(t)
	for _, s := range chosen {
		agree(t, k, sample{alias: "al2023", declared: []setting{s}})
	}
}

func TestKubeletAgreesOnEverySwitchAndNumber(t *testing.T) {
	k := install(t)
	settings := plain(t, k)
	for _, field := range yamldoc.Names(reflect.TypeFor[kubeletv1.KubeletConfiguration]()) {
		sets := func(s setting) bool { return strings.Contains(" "+string(s), " "+field+": ") }
		if field != "apiVersion" && field != "kind" && !slices.ContainsFunc(slices.Concat(chosen, settings), sets) {
			t.Errorf("no setting has the field %s: add it to chosen", field)
		}
	}
	// There are too many to run one by one, so those that drover accepts share samples.
	var shared []sample
	for _, s := range settings {
		alone := sample{alias: "al2023", declared: []setting{s}}
		if !alone.accepted(t) {
			agree(t, k, alone)
			continue
		}
		i := slices.IndexFunc(shared, func(other sample) bool { return other.hasRoomFor(t, s) })
		if i < 0 {
			shared = append(shared, alone)
		} else {
			shared[i].declared = append(shared[i].declared, s)
		}
	}
	for _, s := range shared {
		agree(t, k, s)
	}
	t.Logf("%d settings, of which the accepted ones share %d samples", len(settings), len(shared))
}

// hasRoomFor reports whether a sample can take a setting that none of its own
// would hide: a flag hides a field, and a later value an earlier one.
func (s sample) hasRoomFor(t *testing.T, added setting) bool {
	t.Helper()
	name := func(s setting) setting { return s[:strings.LastIndexAny(string(s), ":=")] }
	hides := func(other setting) bool { return other.isFlag() != added.isFlag() || name(other) == name(added) }
	if len(s.declared) >= 30 || slices.ContainsFunc(s.declared, hides) {
		return false
	}
	s.declared = append(slices.Clone(s.declared), added)
	return s.accepted(t)
}

func TestKubeletAgreesOnSeededManifests(t *testing.T) {
	k := install(t)
	for alias, count := range map[string]int{"al2023": 250, "al2": 100, "bottlerocket": 30, "windows2022": 50} {
		t.Run(alias, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, uint64(len(alias))))
			accepted := 0
			for range count {
				if agree(t, k, draw(random, alias)) {
					accepted++
				}
			}
			t.Logf("drover accepted %d of %d", accepted, count)
			if accepted < count/5 || accepted > count*4/5 {
				t.Errorf("drover accepted %d of %d samples, want a fifth or more accepted, and as many refused", accepted, count)
			}
		})
	}
}

// draw takes settings that are near each other in chosen, as those affect each other.
func draw(random *rand.Rand, alias string) sample {
	pool := slices.DeleteFunc(slices.Clone(chosen), func(s setting) bool { return !takes(alias, s) })
	const window = 10
	start := random.IntN(len(pool))
	s := sample{alias: alias}
	for range 2 + random.IntN(2) {
		drawn := pool[(start+random.IntN(window))%len(pool)]
		if alias == "al2023" && random.IntN(3) == 0 {
			s.own = append(s.own, drawn)
		} else {
			s.declared = append(s.declared, drawn)
		}
	}
	return s
}

// takes reports whether a family's manifests have a place for a setting.
func takes(alias string, s setting) bool {
	if s.isFlag() {
		// The judge is a Linux kubelet, which lacks Windows' own flags.
		return alias != "bottlerocket" && s != "--windows-service"
	}
	field, _, _ := strings.Cut(string(s), ":")
	return alias == "al2023" || slices.Contains(yamldoc.Names(reflect.TypeFor[config.Kubelet]()), field)
}
