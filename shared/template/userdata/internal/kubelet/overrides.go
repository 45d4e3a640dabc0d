package kubelet

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// An Assignment is one value that a source gives to a field, a flag or a label.
type Assignment struct {
	Source Source
	// Path is the place in a document, such as kubeReserved.cpu. It is the flag
	// itself for one that has no such place.
	Path string
	// Flag is empty for a document's assignment.
	Flag string
	// Key is the entry that a flag sets in a map, such as a label's key.
	Key string

	// appends is set for a flag that adds to what its earlier uses gave.
	appends bool
}

// An Override is an assignment that has no effect, and the one that beats it.
type Override struct{ Loser, Winner Assignment }

// Overrides returns each assignment that a later one from another source beats.
func Overrides(setup Setup) []Override {
	assignments := setup.Assignments()
	var overrides []Override
	for i, loser := range assignments {
		for _, winner := range slices.Backward(assignments[i+1:]) {
			if winner.Source != loser.Source && winner.beats(loser) {
				overrides = append(overrides, Override{Loser: loser, Winner: winner})
				break
			}
		}
	}
	return overrides
}

func (a Assignment) beats(earlier Assignment) bool {
	if earlier.Flag != "" {
		return a.Flag == earlier.Flag && a.Key == earlier.Key && !a.appends
	}
	// A flag replaces a document's whole map, unless that is the feature gates.
	if a.Path == "featureGates" {
		return earlier.Path == a.Path+"."+a.Key
	}
	return strings.HasPrefix(earlier.Path+".", a.Path+".")
}

// Assignments returns all that the setup sets, with the winners last.
func (s Setup) Assignments() []Assignment {
	var assignments []Assignment
	for _, document := range s.Documents {
		for _, path := range leaves("", document.JSON) {
			assignments = append(assignments, Assignment{Source: document.Source, Path: path})
		}
	}
	for _, f := range s.flags() {
		if f.field == nil {
			continue
		}
		assignment := Assignment{Source: f.source, Path: f.field.path, Flag: "--" + f.name}
		if f.field.typ.Kind() != reflect.Map {
			assignment.appends = f.field.typ.Kind() == reflect.Slice && f.field.typ != reflect.TypeFor[taints]()
			assignments = append(assignments, assignment)
		}
		for _, key := range f.keys() {
			assignment.Key = key
			assignments = append(assignments, assignment)
		}
	}
	return assignments
}

// leaves returns the path of each value that is not an object, since objects merge.
func leaves(prefix string, object json.RawMessage) []string {
	var paths []string
	values := entries(object)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if entries(values[key]) == nil {
			paths = append(paths, prefix+key)
		}
		paths = append(paths, leaves(prefix+key+".", values[key])...)
	}
	return paths
}
