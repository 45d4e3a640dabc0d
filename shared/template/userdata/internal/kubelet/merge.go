package kubelet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// Merged returns the one document that the setup's documents amount to.
func (s Setup) Merged() json.RawMessage { return s.mergeOnto(nil) }

func (s Setup) mergeOnto(defaults []json.RawMessage) json.RawMessage {
	merged := json.RawMessage("{}")
	documents := slices.Clone(defaults)
	for _, document := range s.Documents {
		documents = append(documents, document.JSON)
	}
	for _, document := range documents {
		// Only something other than an object, which sets nothing, fails to merge.
		if next, err := jsonpatch.MergePatch(merged, document); err == nil {
			merged = next
		}
	}
	return merged
}

func (c *checker) applyDocuments(flags []flag) {
	for _, document := range c.setup.Documents {
		c.noteOrigins("", document.JSON, document)
	}
	merged := entries(c.setup.mergeOnto(c.setup.defaults(flags, c.minor)))
	// Each field is decoded by itself, since a bad duration's error names no field.
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		alone, _ := json.Marshal(map[string]json.RawMessage{name: merged[name]})
		if err := json.Unmarshal(alone, c.settings); err != nil {
			c.refusef("%s has a value of the wrong type", c.named(name))
		}
	}
	c.defaultZeroes()
}

// noteOrigins records which document set each field, at any depth.
func (c *checker) noteOrigins(prefix string, object json.RawMessage, document Document) {
	for key, value := range entries(object) {
		path := prefix + key
		top, _, _ := strings.Cut(path, ".")
		name := cmp.Or(document.Names[top], top) + strings.TrimPrefix(path, top)
		c.origins[strings.ToLower(path)] = origin{source: document.Source, name: name}
		c.noteOrigins(path+".", value, document)
	}
}

func (c *checker) applyFlags(flags []flag) {
	// Defining these two flags resets their fields, whatever the documents said.
	c.Logging.Options.Text.SplitStream = false
	c.Logging.Options.JSON.SplitStream = false
	documentGates := c.FeatureGates
	parsers := map[string]parser{}
	for _, f := range flags {
		if !c.hasFlag(f) {
			continue
		}
		parse, used := parsers[f.name]
		if !used {
			parse = parserFor(f.field.in(c.settings).Addr().Interface())
			parsers[f.name] = parse
		}
		if err := parse.set(f.value); err != nil {
			c.refusef("%s takes %s", f.setting().holding(f.value), parse.form)
		}
		c.noteFlag(f)
	}
	// Feature gates are the one map that a flag adds to, and does not replace.
	gates := map[string]bool{}
	maps.Copy(gates, documentGates)
	maps.Copy(gates, c.FeatureGates)
	c.FeatureGates = gates
}

func (c *checker) noteFlag(f flag) {
	from := f.setting().origin
	c.origins[strings.ToLower(f.field.path)] = from
	for _, key := range f.keys() {
		entry := from
		// What is no well-formed key may be the rest of a value that holds a comma.
		if f.source != UserData || validLabel(key, "") {
			entry.name += " " + key
		}
		if f.source == Class {
			entry.name = from.name + "." + key
		}
		c.origins[strings.ToLower(f.field.path+"."+key)] = entry
	}
	// Only the flags insist on an address: a document's is read later, and leniently.
	if (f.name == "address" || f.name == "healthz-bind-address") && f.value != "" {
		if address, err := netip.ParseAddr(f.value); err != nil || address.Zone() != "" {
			c.refusef("%s must be an IP address", f.setting().holding(f.value))
		}
	}
}

// hasFlag refuses a flag that this kubelet cannot read.
func (c *checker) hasFlag(f flag) bool {
	system := "linux"
	if c.setup.Image == Windows {
		system = "windows"
	}
	switch {
	case f.fault != "":
		c.refusef("%s "+f.fault, f.setting())
	case f.name == "help" || f.name == "version":
		c.refusef("%s makes it print and exit: remove it", f.setting())
	case f.field == nil:
		// A kubelet newer than any known may have a new flag.
		if c.minor <= Newest {
			c.refusef("it has no flag %s: check the spelling, or remove it if an old kubelet needed it", f.setting())
		}
	case f.field.os != "" && f.field.os != system:
		c.refusef("it has no flag %s on "+system+": remove it", f.setting())
	case c.minor < f.field.since:
		c.refusef("it has no flag %s before 1.%d: remove it", f.setting(), f.field.since)
	case f.field.until != 0 && c.minor > f.field.until:
		c.refusef("it has no flag %s after 1.%d: remove it", f.setting(), f.field.until)
	default:
		return true
	}
	return false
}

// setting names the flag as its author knows it. The class's settings become
// flags on some families, but their author wrote fields.
func (f flag) setting() setting {
	s := setting{origin: origin{source: f.source, item: f.item, name: "--" + f.name}}
	if f.name == "" {
		s.name = fmt.Sprintf("a word in item %d of the flags", f.item+1)
	}
	s.path = s.name
	if f.field != nil {
		s.path = f.field.path
	}
	if f.field != nil && f.source == Class {
		s.name = f.field.path
	}
	return s
}

// keys returns those that a flag sets in a map.
func (f flag) keys() []string {
	if f.field.typ.Kind() != reflect.Map {
		return nil
	}
	alone := reflect.New(f.field.typ)
	if err := parserFor(alone.Interface()).set(f.value); err != nil {
		return nil
	}
	var keys []string
	for key := range alone.Elem().Seq() {
		keys = append(keys, key.String())
	}
	slices.Sort(keys)
	return keys
}
