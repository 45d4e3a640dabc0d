package config

// Adopt selects Auto Scaling groups that somebody else made: one by Name, or
// all that have the Tags.
type Adopt struct {
	// Name is the bare name, also when the manifest gave min:max:name.
	Name string `json:"name,omitzero"`
	// Bounds come from min:max:name, and override the group's own.
	Bounds *Bounds   `json:"bounds,omitzero" manifest:"-"`
	Tags   AdoptTags `json:"tags,omitzero"`
}

// Bounds are a group's least and greatest size.
type Bounds struct {
	Min int32 `json:"min"`
	Max int32 `json:"max"`
}

// AdoptTags must all be on a group. An empty value stands for any value.
type AdoptTags map[string]string

// Matches reports whether the Auto Scaling group is selected.
func (a *Adopt) Matches(name string, tags map[string]string) bool {
	if a.Name != "" {
		return a.Name == name
	}
	for key, want := range a.Tags {
		if got, ok := tags[key]; !ok || (want != "" && got != want) {
			return false
		}
	}
	return len(a.Tags) > 0
}
