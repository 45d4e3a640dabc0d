package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodedrover/drover/shared/image/ami"
)

// recentValues is how many of a parameter's latest values are always looked at,
// so that a record can say what became of them.
const recentValues = 4

// A candidate is an image that one of a group's terms puts forward.
type candidate struct {
	ami.Image
	series   ami.Series
	hardware string
	// accelerator is the one that the image's name says it has drivers for, if any.
	accelerator ami.Variant
	// origin says what put it forward, as the start of a Choice's Why.
	origin string
	// described is false when EC2 did not return the image. Only its id is then
	// known, and its platform if an alias named it.
	described bool
	// pinned is set when the term spells out the image, or its version of Kubernetes.
	pinned bool
	// searched is set when a name or tags matched it.
	searched bool
	// untagged is set in a launched image that has lost the tags that selected it,
	// which is how its publisher recalls it.
	untagged bool
	// reason is empty while nothing speaks against the candidate.
	reason Reason
}

func newCandidate(image ami.Image, described bool, origin string) candidate {
	contents := ami.ReadName(image.Name)
	return candidate{
		Image: image, series: contents.Series, hardware: image.Hardware(), accelerator: contents.Accelerator(),
		origin: origin, described: described,
	}
}

// A line is candidates in falling order of claim, of which only the first
// acceptable one competes: a parameter's value, then its earlier values.
type line []candidate

// lines returns all that a group's terms put forward.
func (s snapshot) lines(q question, p policy) []line {
	lines := s.parameterLines(q, p)
	for _, id := range q.selection.IDs {
		c := newCandidate(s.image(id), s.described(id), "selected by id")
		c.pinned = true
		lines = append(lines, line{c})
	}
	for _, search := range q.selection.Searches {
		for _, c := range s.searches[search.String()].matches {
			lines = append(lines, line{c})
		}
	}
	return lines
}

// matches turns a search's results into candidates, once for all the groups that share it.
func matches(search ami.Search, images []ami.Image) []candidate {
	term := search.String()
	found := make([]candidate, len(images))
	for i, image := range images {
		found[i] = newCandidate(image, true, "the best acceptable match for "+term)
		found[i].searched = true
		found[i].pinned = spellsKubelet(term, image)
	}
	return found
}

func spellsKubelet(term string, image ami.Image) bool {
	return image.Kubelet != "" && strings.Contains(term, image.Kubelet)
}

// parameterLines returns a line for each variant that each parameter serves.
func (s snapshot) parameterLines(q question, p policy) []line {
	var lines []line
	for _, parameter := range q.selection.Parameters {
		if s.values[parameter.Name].ID == "" {
			continue
		}
		for _, variant := range parameter.Variants {
			lines = append(lines, s.parameterLine(parameter, variant, p))
		}
	}
	return lines
}

var numberedVersion = regexp.MustCompile(`:\d+$`)

// parameterLine ends at the first acceptable value, since no earlier one can be
// chosen unless a person asks for it.
func (s snapshot) parameterLine(parameter ami.Parameter, variant ami.Variant, p policy) line {
	var l line
	offered := false
	origin := "named by " + parameter.Name
	for i, id := range s.valuesOf(parameter.Name) {
		if offered && i >= recentValues && !p.ordered(id) {
			continue
		}
		c := newCandidate(parameter.Serve(s.image(id), variant), s.described(id), origin)
		c.pinned = spellsKubelet(parameter.Name, c.Image) || numberedVersion.MatchString(parameter.Name)
		l = append(l, c)
		offered = offered || p.judge(c) == ""
		origin = "the latest acceptable earlier value of " + parameter.Name
	}
	return l
}

// valuesOf returns the images that a parameter has named, the present one first.
func (s snapshot) valuesOf(parameter string) []string {
	ids := []string{s.values[parameter].ID}
	for _, r := range slices.Backward(s.histories[parameter].Releases) {
		if r.ID != ids[0] {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// recalled says when each recalled image was seen to be. A recall by one term
// also keeps the image from coming back through a search, but not when a term
// names it outright.
func (s snapshot) recalled(q question) map[string]time.Time {
	recalled := map[string]time.Time{}
	named := slices.Clone(q.selection.IDs)
	for _, parameter := range q.selection.Parameters {
		id := s.values[parameter.Name].ID
		if id == "" {
			continue
		}
		named = append(named, id)
		for _, r := range s.histories[parameter.Name].Releases {
			if !r.Recalled.IsZero() {
				recalled[r.ID] = r.Recalled
			}
		}
	}
	for _, id := range named {
		delete(recalled, id)
	}
	return recalled
}

// termWarnings names the terms that lead to no image.
func (s snapshot) termWarnings(q question) []string {
	var warnings []string
	warn := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	for _, p := range q.selection.Parameters {
		value := s.values[p.Name]
		switch {
		case value.ID != "" && !s.described(value.ID):
			warn("%s names %s, which EC2 does not offer", p.Name, value.ID)
		case value.ID == "" && !value.Missing:
			warn("parameter %s does not hold an image id, so it is skipped", p.Name)
		case value.Missing && q.selector.Alias() == nil:
			// AWS does not publish every variant of an alias, and need not.
			warn("parameter %s does not exist, so it is skipped", p.Name)
		}
	}
	for _, id := range q.selection.IDs {
		if !s.described(id) {
			warn("EC2 does not offer %s, which is selected by id", id)
		}
	}
	return warnings
}
