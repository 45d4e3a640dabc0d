package kubelet

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/kballard/go-shellquote"
)

// A flag is one use of a flag on the command line.
type flag struct {
	source Source
	// item is the index of the argument that holds the flag's name.
	item        int
	name, value string
	// field is nil if no kubelet has the flag.
	field *field
	// fault says why kubelet cannot read the words as a flag at all.
	fault string
}

// A word is what the service manager hands to kubelet as one argument.
type word struct {
	source Source
	item   int
	text   string
}

var flagShape = regexp.MustCompile(`(?s)^(?:--([a-zA-Z][\w.-]*)|-(v)(\d+)?)(=.*)?$`)

// flags reads the command line as kubelet does: a flag that is not a switch and
// has no = takes the next word, whatever that is.
func (s Setup) flags() []flag {
	words, flags := s.words()
	for i := 0; i < len(words); i++ {
		f := flag{source: words[i].source, item: words[i].item}
		match := flagShape.FindStringSubmatch(words[i].text)
		if match == nil {
			f.fault = "is not a flag: write --name=value"
			flags = append(flags, f)
			continue
		}
		f.name = strings.ReplaceAll(match[1]+match[2], "_", "-")
		f.field = fieldsByFlag()[f.name]
		hasNext := i+1 < len(words)
		switch attached := match[3] + match[4]; {
		case attached != "":
			f.value = strings.TrimPrefix(attached, "=")
		case f.field == nil:
			// The value of an unknown flag is not worth a second complaint.
			if hasNext && !strings.HasPrefix(words[i+1].text, "-") {
				i++
			}
		case f.field.typ.Kind() == reflect.Bool:
			f.value = "true"
		case hasNext:
			i++
			f.value = words[i].text
		default:
			f.fault = "needs a value: write --" + f.name + "=value"
		}
		flags = append(flags, f)
	}
	return flags
}

// words splits the arguments at the spaces outside quotes, as every family's
// service does. It also returns a faulty flag for each quote that stays open.
func (s Setup) words() (words []word, faulty []flag) {
	for _, arguments := range s.Arguments {
		for i := 0; i < len(arguments.Items); i++ {
			first := i
			texts, err := shellquote.Split(arguments.Items[i])
			// The items are joined with spaces, so a later one may close a quote.
			for err != nil && i+1 < len(arguments.Items) {
				i++
				texts, err = shellquote.Split(strings.Join(arguments.Items[first:i+1], " "))
			}
			if err != nil {
				faulty = append(faulty, flag{source: arguments.Source, item: first, fault: "opens a quote that is never closed"})
				continue
			}
			for _, text := range texts {
				words = append(words, word{source: arguments.Source, item: first, text: text})
			}
		}
	}
	return words, faulty
}
