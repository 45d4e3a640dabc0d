package tester

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nodedrover/drover/shared/config"
)

// wrapper is the option with which bootstrap.sh takes kubelet's flags. People
// copy it into the field of the same name, with or without quotes around its value.
const wrapper = "--kubelet-extra-args"

// bootstrapOptions are the other options of bootstrap.sh, which come along with it.
var bootstrapOptions = []string{
	"--apiserver-endpoint", "--aws-api-retry-attempts", "--b64-cluster-ca", "--cluster-id", "--container-runtime",
	"--containerd-config-file", "--dns-cluster-ip", "--docker-config-json", "--enable-docker-bridge",
	"--enable-local-outpost", "--ip-family", "--local-disks", "--mount-bpf-fs", "--pause-container-account",
	"--pause-container-version", "--service-ipv6-cidr", "--use-max-pods",
}

// An option is a flag with its value.
type option struct{ name, value string }

// addArguments makes labels and taints the group's own, turns the bootstrap
// script's options into the class's settings, and keeps the other flags.
func (c *converter) addArguments(g group, class *classSpec, spec *groupSpec) error {
	options, err := readOptions(g.KubeletArgs)
	if err != nil {
		return err
	}
	for _, o := range options {
		switch {
		case o.name == "--node-labels":
			for _, label := range listItems(o.value) {
				key, value, _ := strings.Cut(label, "=")
				spec.Labels[strings.TrimSpace(key)] = strings.TrimSpace(value)
			}
		case o.name == "--register-with-taints":
			// kubelet keeps only the last use of this flag.
			spec.Taints = readTaints(o.value)
		case o.name == "--dns-cluster-ip":
			class.Kubelet.ClusterDNS = listItems(o.value)
		case o.name == "--local-disks" && o.value == "raid0":
			class.InstanceStore = "RAID0"
		case slices.Contains(bootstrapOptions, o.name):
			c.warnf("asgs[%q]: kubelet-extra-args: %s is an option of bootstrap.sh and not of kubelet, and is left out", g.Name, o.name)
		case strings.Contains(o.value, " "):
			spec.KubeletFlags = append(spec.KubeletFlags, o.name+`="`+o.value+`"`)
		default:
			spec.KubeletFlags = append(spec.KubeletFlags, o.name+"="+o.value)
		}
	}
	return nil
}

func readOptions(arguments string) ([]option, error) {
	words, err := readWords(arguments)
	if err != nil {
		return nil, err
	}
	var options []option
	for i := 0; i < len(words); i++ {
		if !isFlag(words[i]) {
			return nil, fmt.Errorf("%q is not a flag, or a flag's value", words[i])
		}
		name, value, joined := strings.Cut(words[i], "=")
		if !joined && i+1 < len(words) && !isFlag(words[i+1]) {
			i++
			value = words[i]
		} else if !joined {
			value = "true"
		}
		// kubelet reads an underscore in a flag's name as a dash.
		options = append(options, option{name: strings.ReplaceAll(name, "_", "-"), value: value})
	}
	return options, nil
}

// readWords splits as a shell does, and once more inside the wrapper's quotes.
func readWords(arguments string) ([]string, error) {
	outer, err := shellquote.Split(arguments)
	if err != nil {
		return nil, err
	}
	var words []string
	for i, word := range outer {
		if word == wrapper {
			continue
		}
		word, attached := strings.CutPrefix(word, wrapper+"=")
		follows := i > 0 && outer[i-1] == wrapper
		// Several flags in one word were quoted for the wrapper, even if it is not there.
		severalFlags := isFlag(word) && strings.Contains(word, " --")
		if !attached && !follows && !severalFlags {
			words = append(words, word)
			continue
		}
		inner, err := shellquote.Split(word)
		if err != nil {
			return nil, err
		}
		words = append(words, inner...)
	}
	return words, nil
}

// isFlag is false for a negative number, which is a value.
func isFlag(word string) bool { return strings.HasPrefix(word, "--") || strings.HasPrefix(word, "-v") }

func listItems(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func readTaints(list string) []config.Taint {
	var taints []config.Taint
	for _, item := range listItems(list) {
		pair, effect, _ := strings.Cut(item, ":")
		key, value, _ := strings.Cut(pair, "=")
		taints = append(taints, config.Taint{Key: key, Value: value, Effect: effect})
	}
	return taints
}
