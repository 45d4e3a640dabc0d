package manifest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

func TestOneMistakeGivesOneError(t *testing.T) {
	twoGroups := "---\n" + manifesttest.Group("a", "") + "---\n" + manifesttest.Group("b", "kubeletFlags: [--v=2]")
	for want, text := range map[string]string{
		"metadata.name":       strings.Replace(manifesttest.Class(""), "default", "Zoë", 1),
		"the node's default":  manifesttest.Class("kubelet: {imageGCHighThresholdPercent: 75}") + twoGroups,
		"a whole number":      manifesttest.Class("kubelet: {imageGCHighThresholdPercent: many}") + twoGroups,
		"valid MIME document": manifesttest.Class("userData: 'Content-Type: text/plain'") + twoGroups,
		"must be above":       manifesttest.Class("") + twoGroups + "---\n" + manifesttest.Group("c", "kubeletFlags: [--image-gc-low-threshold=90]"),
		"lower-case letters":  manifesttest.Class("") + "---\n" + manifesttest.Group("Zoë", ""),
	} {
		_, _, err := manifest.ValidateText("test.yaml", []byte(text))
		problems, _ := errors.AsType[manifest.Errors](err)
		if len(problems) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want one error with %q", err, want)
		}
	}
}
