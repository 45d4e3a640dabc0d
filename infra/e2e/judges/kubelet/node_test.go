//go:build e2e

package kubelet_test

import (
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/mail"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/pelletier/go-toml/v2"
	"sigs.k8s.io/yaml"
)

// This file does what each family's boot does with user data, up to the start
// of kubelet. It uses none of drover's code.

// A document is a KubeletConfiguration, or part of one.
type document = map[string]any

// A node is what a boot hands to kubelet.
type node struct {
	config, dropIn document
	flags          []string
}

func merge(documents ...document) document {
	merged := document{}
	for _, d := range documents {
		for key, value := range d {
			old, wasMap := merged[key].(document)
			if inner, isMap := value.(document); wasMap && isMap {
				value = merge(old, inner)
			}
			merged[key] = value
		}
	}
	return merged
}

// eksDefaults are what nodeadm and bootstrap.sh both write, for an m5.large.
func eksDefaults() document {
	return document{
		"address": "127.0.0.1", // A node has 0.0.0.0.
		"authentication": document{
			"anonymous": document{"enabled": false},
			"webhook":   document{"enabled": true, "cacheTTL": "2m0s"},
		},
		"authorization":         document{"mode": "Webhook"},
		"cgroupDriver":          "systemd",
		"cgroupRoot":            "/",
		"clusterDomain":         "cluster.local",
		"evictionHard":          document{"memory.available": "100Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%"},
		"featureGates":          document{"RotateKubeletServerCertificate": true},
		"hairpinMode":           "hairpin-veth",
		"kubeReserved":          document{"cpu": "70m", "memory": "574Mi", "ephemeral-storage": "1Gi"},
		"maxPods":               29,
		"protectKernelDefaults": true,
		"readOnlyPort":          0,
		"serializeImagePulls":   false,
		"serverTLSBootstrap":    true,
		"tlsCipherSuites":       []string{"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305"},

		"containerRuntimeEndpoint": "unix:///dev/null/containerd.sock",
	}
}

func reservedCgroups() document {
	return document{"systemReservedCgroup": "/system", "kubeReservedCgroup": "/runtime"}
}

// nodeadm returns an AL2023 node of Kubernetes 1.34, given its NodeConfigs' kubelet options.
func nodeadm(t *testing.T, configs []document, flags []string) node {
	t.Helper()
	return node{
		config: merge(eksDefaults(), reservedCgroups(), document{
			"featureGates":                    document{"DynamicResourceAllocation": true, "MutableCSINodeAllocatableCount": true},
			"logging":                         document{"verbosity": 2},
			"shutdownGracePeriod":             "2m30s",
			"shutdownGracePeriodCriticalPods": "30s",
		}),
		dropIn: merge(configs...),
		flags:  words(t, strings.Join(flags, " ")),
	}
}

func bootAL2023(t *testing.T, userData string) node {
	t.Helper()
	var configs []document
	var flags []string
	for _, part := range parts(t, userData, "application/node.eks.aws") {
		var nodeConfig struct {
			Spec struct {
				Kubelet struct {
					Config document
					Flags  []string
				}
			}
		}
		if err := yaml.Unmarshal([]byte(part), &nodeConfig); err != nil {
			t.Fatal(err)
		}
		configs = append(configs, nodeConfig.Spec.Kubelet.Config)
		flags = append(flags, nodeConfig.Spec.Kubelet.Flags...)
	}
	return nodeadm(t, configs, flags)
}

func bootAL2(t *testing.T, userData string) node {
	t.Helper()
	scripts := parts(t, userData, "text/x-shellscript")
	_, call, _ := strings.Cut(scripts[len(scripts)-1], "/etc/eks/bootstrap.sh")
	arguments := words(t, call)
	extra := arguments[slices.Index(arguments, "--kubelet-extra-args")+1]
	n := node{config: eksDefaults(), flags: words(t, extra)}
	if !strings.Contains(extra, "--reserved-cpus") {
		n.config = merge(n.config, reservedCgroups())
	}
	return n
}

// bootWindows serves a Linux kubelet, which shares all but a few of its flags and rules.
func bootWindows(t *testing.T, userData string) node {
	t.Helper()
	extra := regexp.MustCompile(`-KubeletExtraArgs '([^']*)'`).FindStringSubmatch(userData)
	if extra == nil {
		t.Fatalf("no kubelet arguments are in:\n%s", userData)
	}
	return node{config: merge(eksDefaults(), document{"enforceNodeAllocatable": []string{}}), flags: words(t, extra[1])}
}

// bottlerocketFields gives the field to which Bottlerocket copies each key that drover writes.
var bottlerocketFields = map[string]string{
	"max-pods":                        "maxPods",
	"system-reserved":                 "systemReserved",
	"kube-reserved":                   "kubeReserved",
	"eviction-hard":                   "evictionHard",
	"eviction-soft":                   "evictionSoft",
	"eviction-soft-grace-period":      "evictionSoftGracePeriod",
	"eviction-max-pod-grace-period":   "evictionMaxPodGracePeriod",
	"image-gc-high-threshold-percent": "imageGCHighThresholdPercent",
	"image-gc-low-threshold-percent":  "imageGCLowThresholdPercent",
	"cpu-cfs-quota-enforced":          "cpuCFSQuota",
}

func bootBottlerocket(t *testing.T, userData string) node {
	t.Helper()
	var parsed struct{ Settings struct{ Kubernetes document } }
	if err := toml.Unmarshal([]byte(userData), &parsed); err != nil {
		t.Fatal(err)
	}
	n := node{config: merge(eksDefaults(), reservedCgroups())}
	for key, value := range parsed.Settings.Kubernetes {
		// Its template prints a percentage bare, so text becomes a number.
		if text, ok := value.(string); ok && strings.HasSuffix(key, "-percent") {
			value, _ = strconv.Atoi(text)
		}
		if field, copied := bottlerocketFields[key]; copied {
			n.config[field] = value
		}
	}
	labels, _ := parsed.Settings.Kubernetes["node-labels"].(document)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		n.flags = append(n.flags, "--node-labels="+key+"="+labels[key].(string))
	}
	return n
}

// boots is keyed by the family's alias.
var boots = map[string]func(*testing.T, string) node{
	"al2023": bootAL2023, "al2": bootAL2, "bottlerocket": bootBottlerocket, "windows2022": bootWindows,
}

func words(t *testing.T, line string) []string {
	t.Helper()
	split, err := shellquote.Split(line)
	if err != nil {
		t.Fatalf("split %q: %v", line, err)
	}
	return split
}

// parts returns the bodies of one type in a MIME document.
func parts(t *testing.T, userData, mediaType string) []string {
	t.Helper()
	message, err := mail.ReadMessage(strings.NewReader(userData))
	if err != nil {
		t.Fatal(err)
	}
	_, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil {
		t.Fatal(err)
	}
	reader := multipart.NewReader(message.Body, parameters["boundary"])
	var bodies []string
	for part, err := reader.NextPart(); err == nil; part, err = reader.NextPart() {
		body, err := io.ReadAll(part)
		if err != nil {
			t.Fatal(err)
		}
		if strings.HasPrefix(part.Header.Get("Content-Type"), mediaType) {
			bodies = append(bodies, string(body))
		}
	}
	if len(bodies) == 0 {
		t.Fatalf("no part of type %s is in:\n%s", mediaType, userData)
	}
	return bodies
}
