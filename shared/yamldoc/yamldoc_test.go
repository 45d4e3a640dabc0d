package yamldoc_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodedrover/drover/shared/yamldoc"
)

type settings struct {
	Name   string            `json:"name"`
	Count  int8              `json:"count"`
	On     *bool             `json:"on"`
	Labels map[string]string `json:"labels"`
	Items  []item            `json:"items"`
	Retry  struct {
		After time.Duration `json:"after" default:"1m" max:"1h"`
	} `json:"retry"`
}

type item struct {
	Key    string `json:"key" required:"true"`
	Effect string `json:"effect" enum:"Keep,Drop"`
}

func decode(text string) (s settings, err error) {
	var report yamldoc.Report
	documents, _ := report.Read("f", []byte(text))
	for _, document := range documents {
		document.Decode(&s)
	}
	return s, report.Err()
}

func TestAScalarIsReadByItsFieldsTypeAndNotYAMLs(t *testing.T) {
	got, err := decode("name: 012345678901\ncount: '1e2'\non: No\nlabels: {a: 1.10, b: true, c: 2026-01-02, d: }")
	want := settings{Name: "012345678901", Count: 100, On: new(false), Labels: map[string]string{"a": "1.10", "b": "true", "c": "2026-01-02", "d": ""}}
	want.Retry.After = time.Minute
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("got error %v (-want +got)\n%s", err, diff)
	}
}

func TestOwnKeysBeatMergedOnesAndAnEarlierMergeALater(t *testing.T) {
	got, err := decode("labels: {<<: [&first {a: first, b: first}, {b: second, c: second}, *first], a: own}")
	if diff := cmp.Diff(map[string]string{"a": "own", "b": "first", "c": "second"}, got.Labels); diff != "" || err != nil {
		t.Errorf("got error %v (-want +got)\n%s", err, diff)
	}
}

func TestEachMistakeGivesOneMessageWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"\ncount: 128":                    "f:2: count: \"128\": out of range for int8",
		"count: 1.5":                      `f:1: count: want a whole number, got "1.5"`,
		"count: |\n  a secret\n  script":  "f:1: count: want a whole number, got a block of text",
		"retry: {after: 61m}":             "f:1: retry.after: must be at most 1h, got 61m",
		"retry: {after: soon}":            `f:1: retry.after: want a duration in d, h, m or s, such as 3d or 1h30m, got "soon"`,
		"items:\n- key: a\n- kye: b":      `f:3: items[1].kye: unknown field; did you mean "key"?`,
		"items:\n- effect: Keep":          "f:2: items[0].key: required",
		"items: [{key: a, effect: keep}]": `f:1: items[0].effect: "keep" is not one of Keep, Drop; did you mean "Keep"?`,
		"items:\n-\n- key: a":             "f:2: items[0]: the item is empty",
		"items: {key: a}":                 "f:1: items: want a list, got a mapping",
		"labels: {a/b: [c]}":              `f:1: labels["a/b"]: want a single value, got a list`,
		"labels: {<<: a}":                 "f:1: << merges mappings only",
	} {
		if _, err := decode(text); fmt.Sprint(err) != want {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAFloodOfErrorsIsCutShort(t *testing.T) {
	_, err := decode("items:\n" + strings.Repeat("- {}\n", 5000))
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) != 1001 || lines[1000] != "stopped after 1000 errors" {
		t.Errorf("got %d lines, ending %q", len(lines), lines[len(lines)-1])
	}
}
