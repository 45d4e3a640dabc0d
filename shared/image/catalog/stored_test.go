package catalog

import (
	"testing"
	"time"

	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/platform/state/golden"
)

func storedTime(minute int) time.Time { return golden.Now.Add(time.Duration(minute) * time.Minute) }

func TestAStoredRecordKeepsItsMeaning(t *testing.T) {
	image := ami.Image{
		ID:           "ami-1",
		Name:         "node-1",
		Architecture: ami.AMD64,
		Variant:      ami.NVIDIA,
		Created:      storedTime(1),
		DeprecatedAt: storedTime(2),
		RootDevice:   "/dev/xvda",
		RootSnapshot: "snap-1",
		RootGiB:      20,
		Kubelet:      "1.33",
	}
	want := Record{
		Digest:     "digest",
		Selector:   "selector",
		Kubernetes: "1.34",
		Images:     []Choice{{Image: image, Why: "it is the newest", TooYoung: true}},
		Passed:     []Passed{{ID: "ami-2", Name: "node-2", Reason: Outranked, Why: "it is older"}},
		MorePassed: 3,
		Warnings:   []string{"the image is deprecated"},
		Error:      "no image matches",
		Unread:     "SSM did not answer",
	}
	golden.Equal(t, golden.Records(t, records)["full"], want)
}

func TestAStoredRecordKeepsItsWords(t *testing.T) {
	const words = "format-1/words.json"
	reasons := []Reason{Denied, Quarantined, Recalled, Unavailable, Skewed, TooYoung, Outranked}
	golden.Equal(t, golden.Entry[[]Reason](t, words, "catalog passed reason"), reasons)
	golden.Equal(t, golden.Entry[[]ami.Variant](t, words, "image variant"), []ami.Variant{ami.Standard, ami.NVIDIA, ami.Neuron})
}

func TestAStoredHistoryKeepsItsMeaning(t *testing.T) {
	want := history{
		Releases:   []release{{ID: "ami-1", Created: storedTime(1), Recalled: storedTime(2)}},
		Unfollowed: storedTime(3),
	}
	golden.Equal(t, golden.Records(t, histories)["/images/node"], want)
}

func TestAStoredAnnouncementKeepsItsMeaning(t *testing.T) {
	golden.Equal(t, golden.Records(t, announced)["groups"], map[string]string{"web": "fingerprint"})
}
