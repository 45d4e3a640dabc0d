package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxDepth bounds the nesting of a document, with its aliases followed.
	MaxDepth = 64
	// MaxAliased bounds the bytes that aliases repeat, over a whole Report.
	MaxAliased = 10 << 20
	// nodeCost is charged for each repeated value on top of its text.
	nodeCost = 16
)

// Read returns a file's documents, less the empty ones, with aliases and merge
// keys resolved. It stops at a syntax error or a passed limit, and then
// reports that the file was not read whole.
func (r *Report) Read(file string, data []byte) (documents []*Value, whole bool) {
	// Files joined by cat keep their byte order marks. YAML allows one before
	// each document, and the library only before the first.
	data = bytes.ReplaceAll(data, []byte("\n\uFEFF"), []byte("\n"))
	if json.Valid(data) {
		data = jsonEscape.ReplaceAllFunc(data, unescape)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	resolver := resolver{report: r, file: file, anchored: map[*yaml.Node]*extent{}}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, true
		} else if err != nil {
			r.Fail(syntaxProblem(file, data, err))
			return documents, false
		}
		if _, ok := resolver.resolve(&document.Content[0], 1); !ok {
			return documents, false
		}
		node := document.Content[0]
		if root := (&Value{node: node, line: node.Line, file: file, report: r}); root.Present() {
			documents = append(documents, root)
		}
	}
}

// jsonEscape also matches an escaped backslash, so as not to start inside one.
var jsonEscape = regexp.MustCompile(`\\[\\/]|\\u[dD][89abAB]..\\u[dD][c-fC-F]..`)

// unescape resolves the two JSON escapes that the YAML library lacks: a slash,
// and a pair that stands for one character, such as an emoji.
func unescape(escape []byte) []byte {
	var text string
	if json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &text) != nil || text == `\` {
		return escape
	}
	return []byte(text)
}

var syntaxLine = regexp.MustCompile(`^line (\d+): `)

// pitfalls are what pasting leaves behind, and the library's messages do not name.
var pitfalls = []struct {
	pattern *regexp.Regexp
	name    string
}{
	{regexp.MustCompile("(?m)^```"), "a Markdown code fence"},
	{regexp.MustCompile(`(?m)^ *\t`), "a tab in its indentation"},
	{regexp.MustCompile(`(?m)(^ *|:|-)\x{a0}`), "a no-break space"},
}

func syntaxProblem(file string, data []byte, err error) Problem {
	problem := Problem{File: file}
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if match := syntaxLine.FindStringSubmatch(message); match != nil {
		problem.Line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	problem.Message = "not valid YAML: " + message
	for _, p := range pitfalls {
		if at := p.pattern.FindIndex(data); at != nil {
			problem.Message += fmt.Sprintf("; line %d has %s", 1+bytes.Count(data[:at[0]], []byte("\n")), p.name)
		}
	}
	return problem
}

// An extent is how much a node holds once its aliases are followed.
type extent struct{ bytes, depth int }

// A resolver points each alias at its anchor's node. Nothing is copied, so an
// alias bomb is measured, and refused, without being expanded.
type resolver struct {
	report *Report
	file   string
	// anchored is nil for a node that is still being resolved.
	anchored map[*yaml.Node]*extent
}

func (r *resolver) fail(node *yaml.Node, format string, args ...any) {
	r.report.Fail(Problem{File: r.file, Line: node.Line, Message: fmt.Sprintf(format, args...)})
}

func (r *resolver) resolve(slot **yaml.Node, depth int) (extent, bool) {
	node := *slot
	if node.Kind == yaml.AliasNode {
		*slot = node.Alias
		return r.follow(node, depth)
	}
	if depth > MaxDepth {
		r.fail(node, "nested more than %d levels deep", MaxDepth)
		return extent{}, false
	}
	total := extent{bytes: nodeCost + len(node.Value), depth: 1}
	for i := range node.Content {
		child, ok := r.resolve(&node.Content[i], depth+1)
		if !ok {
			return extent{}, false
		}
		total = extent{total.bytes + child.bytes, max(total.depth, child.depth+1)}
	}
	if node.Kind == yaml.MappingNode {
		r.flatten(node)
	}
	if node.Anchor != "" {
		r.anchored[node] = new(total)
	}
	return total, true
}

func (r *resolver) follow(alias *yaml.Node, depth int) (extent, bool) {
	target := r.anchored[alias.Alias]
	switch {
	case target == nil:
		r.fail(alias, "the alias *%s is inside its own anchor", clip(alias.Value))
	case depth+target.depth-1 > MaxDepth:
		r.fail(alias, "nested more than %d levels deep", MaxDepth)
	case r.report.aliased+target.bytes > MaxAliased:
		r.fail(alias, "aliases repeat more than %d MB", MaxAliased>>20)
	default:
		r.report.aliased += target.bytes
		return *target, true
	}
	return extent{}, false
}

// flatten leaves a mapping with each key once. Its own keys beat merged ones,
// and an earlier merge beats a later one.
func (r *resolver) flatten(mapping *yaml.Node) {
	var pairs, merges []*yaml.Node
	seen := make(map[string]int, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		value := mapping.Content[i+1]
		switch first, repeated := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			r.fail(key, "a key must be text; is this a template that was not rendered?")
			continue
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = append(merges, value.Content...)
		case key.Tag == "!!merge":
			merges = append(merges, value)
		case repeated:
			r.fail(key, "duplicate key %s, first set on line %d", Quote(key.Value), first)
			continue
		default:
			pairs = append(pairs, key, value)
		}
		seen[key.Value] = key.Line
	}
	for _, merged := range merges {
		if merged.Kind != yaml.MappingNode {
			r.fail(merged, "<< merges mappings only")
			continue
		}
		for i := 0; i < len(merged.Content); i += 2 {
			key := merged.Content[i]
			if _, set := seen[key.Value]; !set {
				seen[key.Value] = key.Line
				pairs = append(pairs, key, merged.Content[i+1])
			}
		}
	}
	mapping.Content = pairs
}
