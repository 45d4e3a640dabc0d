package manifest_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

var (
	cleanClass = manifesttest.Class("userData: |\n  #!/bin/sh\n  true\nkubelet: {maxPods: 110}\ndetailedMonitoring: true")
	cleanGroup = manifesttest.Group("web", "labels: {tier: 1}")
	clean      = manifesttest.Cluster("reservedENIs: 1") + "---\n" + cleanClass + "---\n" + cleanGroup
)

func inUTF16(text string) string {
	data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+text)))
	return string(data)
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	want := manifesttest.Parse(t, clean).Digest()
	item := func(document string) string { return "- " + strings.ReplaceAll(document, "\n", "\n  ") + "\n" }
	for form, text := range map[string]string{
		"a BOM":                  "\uFEFF" + clean,
		"a BOM before a marker":  "\uFEFF---\n" + clean,
		"a BOM in each document": "\uFEFF" + strings.ReplaceAll(clean, "---\n", "---\n\uFEFF"),
		"joined files with BOMs": "\uFEFF---\n" + strings.ReplaceAll(clean, "---\n", "\uFEFF---\n"),
		"CRLF":                   strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":                 inUTF16(strings.ReplaceAll(clean, "\n", "\r\n")),
		"empty documents":        "---\n---\n# nothing\n---\n" + clean + "---\nnull\n---\n",
		"quoted scalars":         strings.NewReplacer("110", `"110"`, ": 1\n", ": '1'\n", "tier: 1", `tier: "1"`, ": true", `: "true"`).Replace(clean),
		"another order":          cleanGroup + "---\n" + cleanClass + "---\n" + manifesttest.Cluster("reservedENIs: 1"),
		"a List":                 manifesttest.Cluster("reservedENIs: 1") + "---\napiVersion: v1\nkind: List\nitems:\n" + item(cleanClass) + item(cleanGroup),
		"a misspelt List":        manifesttest.Cluster("reservedENIs: 1") + "---\napiVersion: v1\nkind: list\nitems:\n" + item(cleanClass) + item(cleanGroup),
		"kubectl's metadata":     strings.Replace(clean, "{name: default}", "{name: default, uid: a, generation: 2, annotations: {a: b}, creationTimestamp: null}", 1),
		"another project's kind": clean + "---\napiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: a}\n",
	} {
		t.Run(form, func(t *testing.T) {
			if got := manifesttest.Parse(t, text).Digest(); got != want {
				t.Errorf("got digest %s, want %s", got, want)
			}
		})
	}
}

func TestJSONMayEscapeACharacterAsAPair(t *testing.T) {
	cfg := manifesttest.Parse(t, `{"apiVersion": "drover/v1", "kind": "Cluster", "metadata": {"name": "prod"},
		"spec": {"logsDir": "\ud83d\ude00\/\\ud83d\\ude00"}}`)
	if got, want := cfg.Cluster.LogsDir, `😀/\ud83d\ude00`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheEncodedConfigurationDecodesToTheSame(t *testing.T) {
	cfg := manifesttest.Parse(t, manifesttest.Cluster(""), manifesttest.Class("kubelet: {podPidsLimit: 0, maxPods: 0}\n"+
		"blockDeviceMappings: [{deviceName: a, ebs: {volumeSize: 1024Gi, encrypted: false}}]"),
		manifesttest.Group("web", "rollout: {batch: 2, windows: [{start: '01:00', duration: 1h}], blackouts: [{from: 2026-12-20, through: 2027-01-03}]}"),
		manifesttest.Adopted("old", "adopt: '1:5:workers'"))
	encoded, err := config.Encode(cfg)
	if err != nil {
		t.Fatal(err)
	}
	if decoded, err := config.Decode(encoded); err != nil || decoded.Digest() != cfg.Digest() {
		t.Errorf("got %+v and error %v, want the same digest", decoded, err)
	}
	for _, broken := range []string{"", "{}", "null", string(encoded[:len(encoded)/2])} {
		if _, err := config.Decode([]byte(broken)); err == nil {
			t.Errorf("%q decoded, and would read as no groups", broken)
		}
	}
}

func TestBadInputNamesItsLine(t *testing.T) {
	judge(t, func(text string) string { return text }, []verdict{
		{manifesttest.Cluster("reservedENIs: 1\nreservedENIs: 2"), `test.yaml:6: duplicate key "reservedENIs", first set on line 5`},
		{manifesttest.Cluster("reservedENIs: [1]"), "test.yaml:5: Cluster prod: spec.reservedENIs: want a single value"},
		{manifesttest.Cluster("reservedENIs: 010"), "octal"},
		{manifesttest.Cluster("refreshEvery: 1w"), "a duration"},
		{manifesttest.Cluster("dnsAddress: !Ref Address"), "YAML tag"},
		{manifesttest.Cluster("a: 1\n\tb: 2"), "line 6 has a tab in its indentation"},
		{"kind:\u00a0Cluster\nspec: {}", "line 1 has a no-break space"},
		{"```yaml\n" + cleanGroup, "not valid YAML: found character that cannot start any token; line 1 has a Markdown code fence"},
		{"", "no document"},
		{"# nothing\n", "no document"},
		{strings.Replace(cleanGroup, "NodeGroup", "Nodegroup", 1), `did you mean "NodeGroup"`},
		{strings.Replace(cleanClass, "aws/v1", "aws/v1beta1", 1), "karpenter.k8s.aws/v1 only"},
		{cleanGroup, `no EC2NodeClass is named "default"`},
		{cleanClass + "---\n" + cleanClass, "defined twice"},
	})
}

func TestEveryErrorIsReportedAtOnce(t *testing.T) {
	_, _, err := manifest.Parse("test.yaml", []byte(manifesttest.Class("a: 1\nipPrefixCount: x")+"---\n"+manifesttest.Group("web", "efa: 3")))
	if problems, _ := errors.AsType[manifest.Errors](err); len(problems) != 3 {
		t.Errorf("got %v, want three errors", err)
	}
}

func TestGroups(t *testing.T) {
	judge(t, func(spec string) string { return manifesttest.Class("") + "---\n" + manifesttest.Group("web", spec) }, []verdict{
		{"instanceTypes: [" + repeat(40, "m%d.large") + "]", ""}, {"instanceTypes: [" + repeat(41, "m%d.large") + "]", "at most 40"},
		{"instanceTypes: [m5.large, m5.large]", "is already at"}, {"size: {min: 3, max: 2}", "above max"}, {"size: {max: 2, desired: 3}", "from min"},
		{"labels: {drover/group: a}", "drover's own"}, {"labels: {a: 'b c'}", "at most 63"}, {"taints: [{key: a, effect: Never}]", "is not one of"},
		{"capacityType: reserved", "needs capacityReservationSelectorTerms"}, {"adopt: {name: a}", "cannot be combined with adopt"},
		{"rollout: {timeZone: Mars/Olympus}", "IANA"}, {"rollout: {batch: 0%}", "from 1%"}, {"images: {deny: [latest]}", "an id such as"},
		{"drain: {forcedDeadline: 8h20m}", ""}, {"drain: {forcedDeadline: 8h21m}", "no longer"},
	})
	groups := manifesttest.Parse(t, cleanClass, cleanGroup, manifesttest.Adopted("old", "adopt: {name: a}")).NodeGroups
	if groups[0].Rollout.Mode != config.ModeReport || groups[1].Rollout.Mode != config.ModeReplace {
		t.Errorf("got modes %s and %s, want report when adopted and replace when created", groups[0].Rollout.Mode, groups[1].Rollout.Mode)
	}
}

func groups(n int) string {
	var text strings.Builder
	text.WriteString(cleanClass)
	for i := range n {
		text.WriteString("---\n" + manifesttest.Group(fmt.Sprint("g", i), ""))
	}
	return text.String()
}

func TestInputPastAStatedLimitIsRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i+1, i+1, repeat(9, fmt.Sprint("*a", i)))
	}
	padded := func(size int) string { return clean + "#" + strings.Repeat("x", size-len(clean)-1) }
	judge(t, func(text string) string { return text }, []verdict{
		{groups(500), ""}, {groups(501), "more than 500 NodeGroups"},
		{padded(10 << 20), ""}, {padded(10<<20 + 1), "more than 10 MB"},
		{strings.Repeat("[", 65) + strings.Repeat("]", 65), "more than 64 levels"}, {strings.Repeat("[", 1<<20), "max depth"},
		{bomb, "aliases repeat more than 10 MB"}, {"a: &a [*a]", "inside its own anchor"},
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnEndlessStreamIsRefused(t *testing.T) {
	if _, _, err := manifest.LoadWith(endless{}, "-"); err == nil || !strings.Contains(err.Error(), "more than 10 MB") {
		t.Errorf("got error %v", err)
	}
}

func TestAFolderGivesItsManifestsOnceEach(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"a.yaml": cleanClass, "b.YML": cleanGroup, ".hidden.yaml": "[", "notes.txt": "["} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if cfg, _, err := manifest.Load(dir, filepath.Join(dir, "a.yaml")); err != nil || len(cfg.NodeClasses) != 1 || len(cfg.NodeGroups) != 1 {
		t.Errorf("got %+v and error %v, want one class and one group", cfg, err)
	}
}

func BenchmarkParse(b *testing.B) {
	for _, n := range []int{50, 500} {
		text := []byte(groups(n))
		b.Run(fmt.Sprint(n, " groups"), func(b *testing.B) {
			for b.Loop() {
				if _, _, err := manifest.Parse("test.yaml", text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
