package nodeboot

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/mail"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// read runs the bootstrap of the image's family. The account's own images may
// be of any family, or have the cluster baked in.
func read(h Host) (*settings, error) {
	text, err := unpack(h.UserData)
	if err != nil {
		return nil, fmt.Errorf("cloud-init: %w", err)
	}
	s := &settings{labels: map[string]string{}, kubeReserved: map[string]string{}, systemReserved: map[string]string{}}
	name, own := strings.ToLower(*h.Image.Name), !*h.Image.Public
	switch {
	case h.Image.Platform == types.PlatformValuesWindows:
		err = s.powershell(text)
	case strings.Contains(name, "bottlerocket"), own && strings.Contains(text, "[settings."):
		err = s.bottlerocket(text)
	default:
		nodeadm := strings.Contains(name, "al2023")
		err = s.linux(text, nodeadm || own, !nodeadm || own)
	}
	if err == nil && s.cluster == "" {
		if !own {
			return nil, errors.New("the user data does not say which cluster to join")
		}
		s.cluster = h.Cluster
	}
	return s, err
}

func unpack(encoded string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if zipped, notZipped := gzip.NewReader(bytes.NewReader(data)); err == nil && notZipped == nil {
		data, err = io.ReadAll(zipped)
	}
	return string(data), err
}

// parts splits a MIME document. Any other text is its own only part.
func parts(text string) ([]string, error) {
	message, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		return []string{text}, nil //nolint:nilerr // Not being MIME is no fault.
	}
	_, params, _ := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if params["boundary"] == "" {
		return []string{text}, nil
	}
	var bodies []string
	for reader := multipart.NewReader(message.Body, params["boundary"]); ; {
		part, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a document that was cut short.
			return bodies, nil
		} else if err != nil {
			return nil, err
		}
		var from io.Reader = part
		if strings.EqualFold(part.Header.Get("Content-Transfer-Encoding"), "base64") {
			from = base64.NewDecoder(base64.StdEncoding, part)
		}
		body, err := io.ReadAll(from)
		if err != nil {
			return nil, err
		}
		bodies = append(bodies, string(body))
	}
}

func (s *settings) linux(text string, nodeadm, script bool) error {
	bodies, err := parts(text)
	if err != nil {
		return fmt.Errorf("cloud-init: %w", err)
	}
	var flags []string
	for _, body := range bodies {
		isScript := strings.HasPrefix(body, "#!")
		if _, call, found := strings.Cut(body, "/etc/eks/bootstrap.sh "); found && isScript && script {
			arguments := words(strings.ReplaceAll(call, "\\\n", ""), false)
			s.cluster, s.endpoint = strings.Join(arguments[:min(len(arguments), 1)], ""), option(arguments, "--apiserver-endpoint")
			flags = []string{option(arguments, "--kubelet-extra-args")}
		} else if nodeadm && !isScript && strings.Contains(body, "node.eks.aws/") {
			more, err := s.nodeConfig(body)
			if err != nil {
				return fmt.Errorf("nodeadm: %w", err)
			}
			flags = append(flags, more...)
		}
	}
	return s.applyFlags(strings.Join(flags, " "))
}

// nodeConfig merges one NodeConfig over the earlier ones, and returns its flags.
func (s *settings) nodeConfig(text string) ([]string, error) {
	var document struct {
		Spec struct {
			Cluster      struct{ Name, APIServerEndpoint string }
			FeatureGates struct{ InstanceIDNodeName bool }
			Kubelet      struct {
				Flags  []string
				Config struct {
					MaxPods, PodsPerCore         int64
					RegisterWithTaints           []corev1.Taint
					KubeReserved, SystemReserved map[string]string
				}
			}
		}
	}
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	spec, config := document.Spec, document.Spec.Kubelet.Config
	s.cluster, s.endpoint = cmp.Or(spec.Cluster.Name, s.cluster), cmp.Or(spec.Cluster.APIServerEndpoint, s.endpoint)
	s.maxPods, s.podsPerCore = cmp.Or(config.MaxPods, s.maxPods), cmp.Or(config.PodsPerCore, s.podsPerCore)
	s.namedByID = s.namedByID || spec.FeatureGates.InstanceIDNodeName
	if config.RegisterWithTaints != nil {
		s.taints = config.RegisterWithTaints
	}
	maps.Copy(s.kubeReserved, config.KubeReserved)
	maps.Copy(s.systemReserved, config.SystemReserved)
	return spec.Kubelet.Flags, nil
}

func (s *settings) bottlerocket(text string) error {
	var document struct {
		Settings struct {
			Kubernetes struct {
				Cluster        string              `toml:"cluster-name"`
				Endpoint       string              `toml:"api-server"`
				MaxPods        int64               `toml:"max-pods"`
				Labels         map[string]string   `toml:"node-labels"`
				Taints         map[string][]string `toml:"node-taints"`
				KubeReserved   map[string]string   `toml:"kube-reserved"`
				SystemReserved map[string]string   `toml:"system-reserved"`
			}
		}
	}
	if err := toml.Unmarshal([]byte(text), &document); err != nil {
		return fmt.Errorf("early-boot-config: %w", err)
	}
	k := document.Settings.Kubernetes
	s.dataDevice = "/dev/xvdb"
	s.cluster, s.endpoint, s.maxPods = k.Cluster, k.Endpoint, k.MaxPods
	s.labels, s.kubeReserved, s.systemReserved = k.Labels, k.KubeReserved, k.SystemReserved
	for _, key := range slices.Sorted(maps.Keys(k.Taints)) {
		for _, rest := range k.Taints[key] {
			s.taints = append(s.taints, taint(key+"="+rest))
		}
	}
	return nil
}

func (s *settings) powershell(text string) error {
	const script = `Start-EKSBootstrap.ps1"`
	at := strings.LastIndex(text, script)
	if at < 0 || !strings.Contains(text, "<powershell>") {
		return nil
	}
	arguments := words(text[at+len(script):], true)
	s.cluster, s.endpoint = option(arguments, "-EKSClusterName"), option(arguments, "-APIServerEndpoint")
	return s.applyFlags(option(arguments, "-KubeletExtraArgs"))
}
