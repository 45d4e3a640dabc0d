package existing

import (
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/template/render"
)

// A Version is one numbered version of anybody's template.
type Version struct {
	TemplateID, TemplateName string
	Number                   int64
	Default                  bool
	Data                     render.Data
	// Stamp is nil unless drover made the version.
	Stamp *Stamp
}

// Ref points at the version.
func (v Version) Ref() asg.Ref {
	return asg.Ref{ID: v.TemplateID, Version: strconv.FormatInt(v.Number, 10)}
}

// ImageID returns what the version boots, which may be empty or name a parameter.
func (v Version) ImageID() string { return aws.ToString(v.Data.ImageId) }

// Holds reports whether drover made the version from the template's content.
// The fields that change most are compared too, since somebody who edits a
// version can carry its description over.
func (v Version) Holds(t render.Template) bool {
	return v.Stamp != nil && v.Stamp.Hashes == t.Hashes &&
		v.ImageID() == aws.ToString(t.Data.ImageId) && aws.ToString(v.Data.UserData) == aws.ToString(t.Data.UserData)
}

// A Stamp is what drover writes in a version's description. Versions take no
// tags, and EC2 does not promise to return content just as it was sent.
type Stamp struct {
	render.Hashes
	// Source is set in a copy: it is the owner's reference that the copy follows.
	// In a canary's version, it is the version that the canary proves.
	Source asg.Ref
}

// stampFormat is stored, and EC2 allows 255 characters.
const stampFormat = "drover/1 content %s node %s settings %s"

const sourceFormat = " source %s %s"

func (s Stamp) String() string {
	text := fmt.Sprintf(stampFormat, s.Content, s.Node, s.Settings)
	if s.Source.ID != "" {
		text += fmt.Sprintf(sourceFormat, s.Source.ID, s.Source.Version)
	}
	return text
}

func parseStamp(description string) *Stamp {
	var s Stamp
	// Most have no source, so what counts is that the result spells the same.
	_, _ = fmt.Sscanf(description, stampFormat+sourceFormat, &s.Content, &s.Node, &s.Settings, &s.Source.ID, &s.Source.Version)
	if s.String() != description {
		return nil
	}
	return &s
}

func fromEC2(raw types.LaunchTemplateVersion) (Version, error) {
	data, err := render.FromResponse(raw.LaunchTemplateData)
	return Version{
		TemplateID: aws.ToString(raw.LaunchTemplateId), TemplateName: aws.ToString(raw.LaunchTemplateName),
		Number: aws.ToInt64(raw.VersionNumber), Default: aws.ToBool(raw.DefaultVersion),
		Data: data, Stamp: parseStamp(aws.ToString(raw.VersionDescription)),
	}, err
}
