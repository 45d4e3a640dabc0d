package userdata_test

import (
	"flag"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/template/userdata"
)

// TestMain fixes the seed, which -rapid.seed overrides.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

var (
	// word includes what YAML and TOML would read as something other than text.
	word = rapid.OneOf(rapid.StringMatching(`[a-z0-9]([-_.A-Z0-9]{0,8}[a-z0-9])?`), rapid.SampledFrom([]string{"true", "no", "null", "1e3", "0x1F", "007", "1.0", "2026-01-02", "1_000"}))
	key  = rapid.OneOf(word, rapid.Map(word, func(name string) string { return "example.com/" + name }))
	// hostile holds every family's quotes, escapes and comment marks.
	hostile = rapid.OneOf(rapid.RuneFrom([]rune("'\"`$\\#:{}[]()&;|<>%*! -/\u2018\u2019é")), rapid.RuneFrom(nil, unicode.L))
)

// A reading is what a node would learn from its user data.
type reading struct {
	Cluster string
	Labels  map[string]string
	Taints  []string
}

func readFlags(r reading, flags string) reading {
	list := func(name string) []string {
		if match := regexp.MustCompile(name + `="([^"]*)"`).FindStringSubmatch(flags); match != nil {
			return strings.Split(match[1], ",")
		}
		return nil
	}
	for _, label := range list("--node-labels") {
		key, value, _ := strings.Cut(label, "=")
		r.Labels[key] = value
	}
	r.Taints = append(r.Taints, list("--register-with-taints")...)
	return r
}

var powershellString = regexp.MustCompile(`(?:-EKSClusterName|-KubeletExtraArgs) '((?:[^'‘-‛]|['‘-‛]{2})*)' -`)

func readBack(t *rapid.T, in userdata.Input) reading {
	r := reading{Labels: map[string]string{}}
	switch text := render(t, in).Text; in.Class.AMIFamily {
	case family.AL2:
		words := call(ours(t, in), "/etc/eks/bootstrap.sh")
		r.Cluster = words[0]
		return readFlags(r, words[len(words)-1])
	case family.AL2023:
		spec := tree(t, ours(t, in))["spec"].(map[string]any)
		kubelet := spec["kubelet"].(map[string]any)
		r.Cluster = spec["cluster"].(map[string]any)["name"].(string)
		taints, _ := kubelet["config"].(map[string]any)["registerWithTaints"].([]any)
		for _, each := range taints {
			taint := each.(map[string]any)
			r.Taints = append(r.Taints, taint["key"].(string)+"="+taint["value"].(string)+":"+taint["effect"].(string))
		}
		return readFlags(r, kubelet["flags"].([]any)[0].(string))
	case family.Bottlerocket:
		r.Cluster = table(t, text, "settings", "kubernetes")["cluster-name"].(string)
		for key, value := range table(t, text, "settings", "kubernetes", "node-labels") {
			r.Labels[key] = value.(string)
		}
		for key, values := range table(t, text, "settings", "kubernetes", "node-taints") {
			r.Taints = append(r.Taints, key+"="+values.([]any)[0].(string))
		}
		return r
	default:
		values := powershellString.FindAllStringSubmatch(text, -1)
		r.Cluster = regexp.MustCompile(`['‘-‛](['‘-‛])`).ReplaceAllString(values[0][1], "$1")
		return readFlags(r, values[1][1])
	}
}

// oneVersionInput names the kubelet's version. Otherwise every render would check
// the settings against each version, which takes most of a property test's time.
func oneVersionInput(name family.Name, own string) userdata.Input {
	in := input(name, own)
	in.Kubelet = "1.34"
	return in
}

func TestLabelsTaintsAndTheClusterNameSurviveEveryFamilysQuoting(t *testing.T) {
	for _, name := range configured {
		t.Run(string(name), rapid.MakeCheck(func(t *rapid.T) {
			in := oneVersionInput(name, "")
			in.Cluster.Name = rapid.OneOf(word, rapid.StringOfN(hostile, 1, 12, -1)).Draw(t, "cluster")
			in.Group.Labels = rapid.MapOfN(key, rapid.OneOf(word, rapid.Just("")), 0, 5).Draw(t, "labels")
			want := reading{Cluster: in.Cluster.Name, Labels: map[string]string{"drover/capacity-type": "on-demand", "drover/group": "web", "drover/nodeclass": "default"}}
			maps.Copy(want.Labels, in.Group.Labels)
			for key, value := range rapid.MapOfN(key, word, 0, 4).Draw(t, "taints") {
				in.Group.Taints = append(in.Group.Taints, config.Taint{Key: key, Value: value, Effect: "NoExecute"})
				want.Taints = append(want.Taints, key+"="+value+":NoExecute")
			}
			got := readBack(t, in)
			slices.Sort(got.Taints)
			slices.Sort(want.Taints)
			equal(t, got, want)

			first := render(t, in)
			slices.Reverse(in.Group.Taints)
			equal(t, render(t, in), first)
		}))
	}
}

func TestAScriptComesBackUnchanged(t *testing.T) {
	line := rapid.OneOf(rapid.StringOf(hostile), rapid.SampledFrom([]string{"--//", "--//--", "", "From x", "a\rb", "Content-Type: a/b", ".", "\t "}))
	rapid.Check(t, func(t *rapid.T) {
		own := "#!/bin/bash\n" + strings.Join(rapid.SliceOfN(line, 0, 6).Draw(t, "lines"), "\n")
		for _, name := range []family.Name{family.AL2, family.AL2023} {
			got := parts(t, render(t, oneVersionInput(name, own)).Text)
			equal(t, len(got), 2)
			equal(t, got[0].Content, own)
		}
		equal(t, strings.HasPrefix(render(t, oneVersionInput(family.Windows2022, own)).Text, "<powershell>\n"+own), true)
		equal(t, render(t, input(family.Custom, own)).Text, own)
	})
}
