package manifest

import (
	"strconv"
	"strings"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/yamldoc"
)

const tagSpecPrefix = "asg:tag="

// adoptForm also reads Cluster Autoscaler's two ways to name groups, as its
// --nodes and --node-group-auto-discovery flags spell them.
var adoptForm = yamldoc.FormOf(func(v *yamldoc.Value, adopt *config.Adopt) {
	name := v.Field("name")
	switch {
	case strings.HasPrefix(v.Text(), tagSpecPrefix):
		readAdoptTags(v, &adopt.Tags)
		return
	case v.IsScalar():
		name = v
		adopt.Name = v.Text()
	default:
		v.Decode(adopt, yamldoc.FormOf(readAdoptTags))
		exactlyOne(v, "name", "tags")
	}
	if name.Present() {
		readAdoptName(name, adopt)
	}
})

// readAdoptName relies on Auto Scaling allowing no colon in a group's name.
func readAdoptName(v *yamldoc.Value, adopt *config.Adopt) {
	if parts := strings.SplitN(adopt.Name, ":", 3); len(parts) > 1 {
		least, minErr := strconv.ParseInt(parts[0], 10, 32)
		most, maxErr := strconv.ParseInt(parts[1], 10, 32)
		if len(parts) < 3 || minErr != nil || maxErr != nil || least < 0 || least > most || parts[2] == "" {
			v.Want("a group's name, or min:max:name with 0 <= min <= max")
			return
		}
		adopt.Name = parts[2]
		adopt.Bounds = &config.Bounds{Min: int32(least), Max: int32(most)}
	}
	if adopt.Name == "" || len(adopt.Name) > 255 || strings.TrimSpace(adopt.Name) != adopt.Name {
		v.Want("a group's name of 1 to 255 characters, with no space at either end")
	}
}

func readAdoptTags(v *yamldoc.Value, tags *config.AdoptTags) {
	if spec, ok := strings.CutPrefix(v.Text(), tagSpecPrefix); ok {
		*tags = config.AdoptTags{}
		for tag := range strings.SplitSeq(spec, ",") {
			key, value, _ := strings.Cut(strings.TrimSpace(tag), "=")
			if _, repeated := (*tags)[key]; repeated {
				v.Errorf("the tag %s is given twice", yamldoc.Quote(key))
			}
			(*tags)[key] = value
		}
	} else if v.IsMapping() {
		v.Decode(tags)
	} else {
		v.Want("a mapping, or " + tagSpecPrefix + "key,key=value")
	}
	for key, value := range *tags {
		if key == "" {
			v.Errorf("a tag's key must not be empty")
		}
		// As in a class's selectors.
		if value == "*" {
			(*tags)[key] = ""
		}
	}
}
