package yamldoc

import (
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Value is a place in a document. One that the document lacks is not
// Present, and has the line of its nearest ancestor.
type Value struct {
	node   *yaml.Node
	parent *Value
	// key leads here from parent; index does when inList is set.
	key    string
	index  int
	inList bool

	line         int
	file, object string
	report       *Report
}

// Named returns the value as a document of its own, which messages call object.
func (v *Value) Named(object string) *Value {
	return &Value{node: v.node, line: v.line, file: v.file, object: object, report: v.report}
}

// File returns the name that the file was read under.
func (v *Value) File() string { return v.file }

// Position returns file:line.
func (v *Value) Position() string { return v.file + ":" + strconv.Itoa(v.line) }

// Present reports whether the value is in the document and is not null.
func (v *Value) Present() bool {
	return v.node != nil && (v.node.Kind != yaml.ScalarNode || v.node.ShortTag() != "!!null")
}

// IsMapping reports whether the value is a mapping.
func (v *Value) IsMapping() bool { return v.node != nil && v.node.Kind == yaml.MappingNode }

// IsList reports whether the value is a list.
func (v *Value) IsList() bool { return v.node != nil && v.node.Kind == yaml.SequenceNode }

// IsScalar reports whether the value is text, a number or a boolean.
func (v *Value) IsScalar() bool { return v.Present() && v.node.Kind == yaml.ScalarNode }

// Text returns a scalar as it was written, and "" for anything else.
func (v *Value) Text() string {
	if !v.IsScalar() {
		return ""
	}
	return v.node.Value
}

// Len returns the number of a list's items or a mapping's entries.
func (v *Value) Len() int {
	switch {
	case v.IsMapping():
		return len(v.node.Content) / 2
	case v.IsList():
		return len(v.node.Content)
	}
	return 0
}

// Filled reports whether the value is present and not "", [] or {}.
func (v *Value) Filled() bool { return v.Text() != "" || v.Len() > 0 }

func (v *Value) child(node *yaml.Node, line int) *Value {
	return &Value{node: node, parent: v, line: line, file: v.file, object: v.object, report: v.report}
}

func (v *Value) entry(i int) *Value {
	key := v.node.Content[2*i]
	entry := v.child(v.node.Content[2*i+1], key.Line)
	entry.key = key.Value
	return entry
}

// Field returns a mapping's entry.
func (v *Value) Field(name string) *Value {
	for i := 0; v.IsMapping() && i < v.Len(); i++ {
		if v.node.Content[2*i].Value == name {
			return v.entry(i)
		}
	}
	absent := v.child(nil, v.line)
	absent.key = name
	return absent
}

// Index returns a list's item.
func (v *Value) Index(i int) *Value {
	item := v.child(nil, v.line)
	if v.IsList() && i < v.Len() {
		item.node = v.node.Content[i]
		item.line = v.node.Content[i].Line
	}
	item.index = i
	item.inList = true
	return item
}

// Entries yields a mapping's entries as they were written, or nothing.
func (v *Value) Entries() iter.Seq2[string, *Value] {
	return func(yield func(string, *Value) bool) {
		for i := 0; v.IsMapping() && i < v.Len(); i++ {
			if entry := v.entry(i); !yield(entry.key, entry) {
				return
			}
		}
	}
}

// Items yields a list's items, or nothing.
func (v *Value) Items() iter.Seq2[int, *Value] {
	return func(yield func(int, *Value) bool) {
		for i := 0; v.IsList() && i < v.Len(); i++ {
			if !yield(i, v.Index(i)) {
				return
			}
		}
	}
}

// Only returns a mapping less the entries that keep refuses.
func (v *Value) Only(keep func(key string) bool) *Value {
	if !v.IsMapping() {
		return v
	}
	node := *v.node
	node.Content = nil
	for i := 0; i < len(v.node.Content); i += 2 {
		if keep(v.node.Content[i].Value) {
			node.Content = append(node.Content, v.node.Content[i:i+2]...)
		}
	}
	if v.parent == nil {
		// A document's identity is its root, which a copy would not share.
		filtered := v.child(&node, v.line)
		filtered.index = -1
		return filtered
	}
	filtered := *v
	filtered.node = &node
	return &filtered
}

var plainKey = regexp.MustCompile(`^[A-Za-z0-9_-]{1,80}$`)

func (v *Value) place() place {
	if v.parent == nil {
		return place{root: v}
	}
	p := v.parent.place()
	if v.index < 0 {
		return p
	}
	switch {
	case v.inList:
		p.path += "[" + strconv.Itoa(v.index) + "]"
	case plainKey.MatchString(v.key):
		p.path += "." + v.key
	default:
		p.path += "[" + Quote(v.key) + "]"
	}
	return p
}

func (v *Value) problem(format string, args []any) Problem {
	return Problem{
		File: v.file, Line: v.line, Object: v.object,
		Field: strings.TrimPrefix(v.place().path, "."), Message: fmt.Sprintf(format, args...),
	}
}

// Warnf records a warning about the value.
func (v *Value) Warnf(format string, args ...any) {
	if !v.rejected() {
		v.report.Warn(v.problem(format, args))
	}
}

// Errorf records an error about the value, unless it or an ancestor has been
// rejected: the new error would only follow from the first.
func (v *Value) Errorf(format string, args ...any) {
	if !v.report.full() && !v.rejected() {
		v.report.Fail(v.problem(format, args))
	}
}

// Rejectf records an error that leaves the value without a meaning.
func (v *Value) Rejectf(format string, args ...any) {
	v.Errorf(format, args...)
	v.reject()
}

func (v *Value) reject() {
	r := v.report
	if r.full() {
		return
	}
	if r.rejected == nil {
		r.rejected = map[place]bool{}
		r.unsound = map[place]bool{}
	}
	r.rejected[v.place()] = true
	for ; v != nil; v = v.parent {
		r.unsound[v.place()] = true
	}
}

func (v *Value) rejected() bool {
	for ; v != nil && len(v.report.rejected) > 0; v = v.parent {
		if v.report.rejected[v.place()] {
			return true
		}
	}
	return false
}

// Sound reports whether nothing at, above or below the value was rejected. A
// check that compares two fields asks first, so as not to judge a stand-in zero.
func (v *Value) Sound() bool {
	if len(v.report.rejected) == 0 {
		return true
	}
	return !v.rejected() && !v.report.unsound[v.place()]
}

// Unknown rejects a mapping's entry whose key is not among the valid ones. If
// it is a misspelling, the field that was meant is not also reported missing.
func (v *Value) Unknown(valid []string) {
	if v.report.full() {
		return
	}
	v.Rejectf("unknown field%s", Suggest(v.key, valid))
	if meant, ok := meantBy(v.key, valid); ok && !v.parent.Field(meant).Present() {
		v.parent.Field(meant).reject()
	}
}

// Want rejects a value of the wrong type.
func (v *Value) Want(what string) {
	got := "nothing"
	switch {
	case v.IsMapping():
		got = "a mapping"
	case v.IsList():
		got = "a list"
	case v.IsScalar() && strings.Contains(v.Text(), "\n"):
		got = "a block of text" // Misplaced user data must not reach a log.
	case v.IsScalar():
		got = Quote(v.Text())
	}
	v.Rejectf("want %s, got %s", what, got)
}
