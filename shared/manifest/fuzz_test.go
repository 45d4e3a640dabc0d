package manifest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

// FuzzParse holds that any text gives either errors, or a configuration that
// reaches the functions unchanged.
func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add(manifesttest.Cluster("limits: {cpu: {max: 10}, memory: {max: 4Gi}}\nnodeRoles: [{name: a}]\nfeatures: {labelWhiteList: a}") + "---\n" +
		manifesttest.Class("kubelet: {evictionHard: {memory.available: 5%}, shutdownGracePeriod: 3s, featureGates: {MemoryQoS: true}}\n"+
			"blockDeviceMappings: [{deviceName: a, ebs: {volumeSize: 1Ti}}]\ntags: &t {a: b}\nsubnetSelectorTerms: [{tags: {<<: *t}}]") + "---\n" +
		manifesttest.Group("web", "rollout: {windows: [{days: [Mon], start: '01:00', duration: 1h}], blackouts: [{from: 2026-12-20, through: 2027-01-03}]}") + "---\n" +
		manifesttest.Adopted("old", "adopt: 'asg:tag=a=b,c'\ntaints: [{key: a, effect: NoSchedule}]"))
	f.Add(`{"kind": "List", "items": [{"apiVersion": "drover/v1", "kind": "Cluster", "metadata": {"name": "prod"}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "ruleFiles") {
			t.Skip("it would open whatever path the text names")
		}
		cfg, _, err := manifest.Parse("test.yaml", []byte(text))
		if err != nil {
			if problems, _ := errors.AsType[manifest.Errors](err); len(problems) == 0 || problems[0].File != "test.yaml" {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		encoded, err := config.Encode(cfg)
		if errors.Is(err, config.ErrNoCluster) {
			return
		}
		if decoded, err := config.Decode(encoded); err != nil || decoded.Digest() != cfg.Digest() {
			t.Fatalf("got error %v, or another digest, from %s", err, encoded)
		}
	})
}
