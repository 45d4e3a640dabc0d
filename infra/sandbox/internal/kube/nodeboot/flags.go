package nodeboot

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// settings are what a kubelet starts with.
type settings struct {
	cluster, endpoint            string
	labels                       map[string]string
	taints                       []corev1.Taint
	maxPods, podsPerCore         int64
	kubeReserved, systemReserved map[string]string
	namedByID                    bool
	// dataDevice holds kubelet's directory, when that is not on the root volume.
	dataDevice string
}

// applyFlags lets kubelet's command line override its configuration file.
func (s *settings) applyFlags(line string) (err error) {
	arguments := words(line, false)
	for i, argument := range arguments {
		name, value, joined := strings.Cut(argument, "=")
		if !joined && i+1 < len(arguments) {
			value = arguments[i+1]
		}
		switch name {
		case "--node-labels":
			addPairs(s.labels, value)
		case "--kube-reserved":
			addPairs(s.kubeReserved, value)
		case "--system-reserved":
			addPairs(s.systemReserved, value)
		case "--max-pods":
			s.maxPods, err = strconv.ParseInt(value, 10, 32)
		case "--pods-per-core":
			s.podsPerCore, err = strconv.ParseInt(value, 10, 32)
		case "--register-with-taints":
			s.taints = nil
			for text := range strings.SplitSeq(value, ",") {
				s.taints = append(s.taints, taint(text))
			}
		}
		if err != nil {
			return fmt.Errorf("kubelet: invalid argument for %s: %w", name, err)
		}
	}
	return nil
}

func addPairs(to map[string]string, list string) {
	for pair := range strings.SplitSeq(list, ",") {
		if key, value, _ := strings.Cut(pair, "="); key != "" {
			to[key] = value
		}
	}
}

// taint reads key=value:effect.
func taint(text string) corev1.Taint {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
}

// option returns the word after a name, or "".
func option(arguments []string, name string) string {
	if i := slices.Index(arguments, name); i >= 0 && i+1 < len(arguments) {
		return arguments[i+1]
	}
	return ""
}

// words splits the first command of a script, in a POSIX shell or PowerShell.
func words(script string, powershell bool) []string {
	var all []string
	var word []byte
	var quote byte
	started := false
	script += "\n"
	for i := 0; i < len(script); i++ {
		switch c := script[i]; {
		case quote != 0 && c == quote && powershell && script[i+1] == quote,
			quote == 0 && c == '\\' && !powershell:
			i++
			word, started = append(word, script[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && strings.IndexByte(`'"`, c) >= 0:
			quote, started = c, true
		case quote == 0 && strings.IndexByte(" \t\n", c) >= 0:
			if started {
				all, word, started = append(all, string(word)), nil, false
			}
			if c == '\n' {
				return all
			}
		default:
			word, started = append(word, c), true
		}
	}
	return all
}
