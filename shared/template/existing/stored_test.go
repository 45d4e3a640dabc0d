package existing

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/platform/state/golden"
	"github.com/nodedrover/drover/shared/template/render"
)

func TestAStoredDescriptionKeepsItsMeaning(t *testing.T) {
	descriptions := golden.Entry[map[string]string](t, "format-1/aws.json", "version descriptions")
	hashes := render.Hashes{Content: "content-hash", Node: "node-hash", Settings: "settings-hash"}
	for name, want := range map[string]Stamp{
		"created": {Hashes: hashes},
		"copy":    {Hashes: hashes, Source: asg.Ref{ID: "lt-2", Version: "$Latest"}},
	} {
		version, err := fromEC2(types.LaunchTemplateVersion{
			VersionDescription: new(descriptions[name]),
			LaunchTemplateData: &types.ResponseLaunchTemplateData{},
		})
		if err != nil {
			t.Fatal(err)
		}
		golden.Equal(t, version.Stamp, &want)
		golden.Equal(t, want.String(), descriptions[name])
	}
}
