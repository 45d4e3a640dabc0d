//go:build e2e

package parsers_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

func faults(t *testing.T, documents []string) []string {
	t.Helper()
	given := struct {
		Schema    json.RawMessage   `json:"schema"`
		Documents []json.RawMessage `json:"documents"`
	}{Schema: manifest.Schema()}
	for _, document := range documents {
		text, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			t.Fatal(err)
		}
		given.Documents = append(given.Documents, text)
	}
	var found []string
	if python(t, "schema", given, &found); found == nil {
		t.Skip("Python has no jsonschema module")
	}
	return found
}

func TestTheSchemaAcceptsValidManifests(t *testing.T) {
	documents := []string{
		manifesttest.Cluster("features: {klog: {v: 1}}\nlimits: {memory: {max: 4000Gi}}\nmaxDisrupted: 2\nrefreshEvery: 1d12h"),
		manifesttest.Class("kubelet: {maxPods: '110', shutdownGracePeriod: 30s, kubeReserved: {cpu: 1}}"),
		manifesttest.Adopted("old", "adopt: '1:5:workers'\nrollout: {windows: [{days: [Mon], start: '01:00', duration: 1h30m}]}"),
	}
	paths := []string{"../../../drover.yaml"}
	if root := os.Getenv("DROVER_CORPUS"); root != "" {
		for _, pattern := range []string{"karpenter/examples/*.yaml", "nfd/e2e/*.yaml"} {
			found, _ := filepath.Glob(filepath.Join(root, pattern))
			paths = append(paths, found...)
		}
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		documents = append(documents, strings.Split(string(text), "\n---")...)
	}
	for i, fault := range faults(t, documents) {
		if fault != "" {
			t.Errorf("%s, in:\n%s", fault, documents[i])
		}
	}
}

func TestTheSchemaFlagsMistakes(t *testing.T) {
	documents := []string{
		manifesttest.Cluster("refreshEvry: 1h"), manifesttest.Cluster("refreshEvery: 1w"), manifesttest.Class("amiFamily: Ubuntu"),
		manifesttest.Class("metadataOptions: {httpPutResponseHopLimit: 65}"), manifesttest.Class("subnetSelectorTerms: []"),
		manifesttest.Class("kubelet: {maxPod: 1}"), manifesttest.Group("web", "size: {min: 1}"), manifesttest.Group("web", "efa: [true]"),
		"apiVersion: drover/v1\nkind: Cluster",
	}
	for i, fault := range faults(t, documents) {
		if fault == "" {
			t.Errorf("no fault in:\n%s", documents[i])
		}
	}
}
