package userdata

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/shared/template/userdata/internal/mimedoc"
)

const (
	nodeConfigVersion = "node.eks.aws/v1alpha1"
	nodeConfigKind    = "NodeConfig"
)

// A nodeConfig has each field that nodeadm knows, with its type, so that a
// document fails to decode here if it would there. Both ignore other fields.
type nodeConfig struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec       struct {
		Cluster      clusterDetails    `json:"cluster"`
		Containerd   containerdOptions `json:"containerd,omitzero"`
		FeatureGates map[string]bool   `json:"featureGates,omitzero"`
		Instance     instanceOptions   `json:"instance,omitzero"`
		Kubelet      kubeletOptions    `json:"kubelet"`
	} `json:"spec"`
}

type clusterDetails struct {
	Name                 string `json:"name"`
	APIServerEndpoint    string `json:"apiServerEndpoint"`
	CertificateAuthority string `json:"certificateAuthority"`
	CIDR                 string `json:"cidr"`
	EnableOutpost        bool   `json:"enableOutpost,omitzero"`
	ID                   string `json:"id,omitzero"`
}

type containerdOptions struct {
	Config          string         `json:"config"`
	BaseRuntimeSpec map[string]any `json:"baseRuntimeSpec"`
}

type instanceOptions struct {
	Environment  map[string]map[string]string `json:"environment,omitzero"`
	LocalStorage struct {
		Strategy       string   `json:"strategy"`
		MountPath      string   `json:"mountPath,omitzero"`
		DisabledMounts []string `json:"disabledMounts,omitzero"`
	} `json:"localStorage"`
	Network struct {
		Nameservers []string `json:"nameservers"`
		Domains     []string `json:"domains"`
	} `json:"network,omitzero"`
}

type kubeletOptions struct {
	Config            map[string]any `json:"config"`
	Flags             []string       `json:"flags,omitempty"`
	MaxPodsExpression string         `json:"maxPodsExpression,omitzero"`
}

var (
	// nodeConfigStart matches one of the top-level keys, after any comments and document markers.
	nodeConfigStart = regexp.MustCompile(`^(?:\s|#.*\n|---)*(?:\{\s*)?["']?(?:apiVersion|kind|metadata|spec)["']?\s*:`)
	yamlLine        = regexp.MustCompile(`^yaml: (line \d+):`)
)

// meantAsNodeConfig also holds for a broken one, which deserves an error and
// must not be run as a script.
func meantAsNodeConfig(text string) bool {
	if nodeConfigStart.MatchString(text) {
		return true
	}
	var head metav1.TypeMeta
	err := yaml.Unmarshal([]byte(text), &head)
	return err == nil && head.Kind == nodeConfigKind
}

// nodeConfigText unwraps a part as nodeadm does, which tries base64 and then
// gzip whatever the headers say.
func nodeConfigText(part mimedoc.Part) (string, error) {
	text := part.Body
	if part.Encoding() == mimedoc.QuotedPrintable {
		var err error
		text, err = part.Content()
		if err != nil {
			return "", err
		}
	}
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		text = string(decoded)
	}
	return gunzip(text)
}

// decodeNodeConfig words its own errors, because the parsers' quote the input.
func decodeNodeConfig(text string) (nodeConfig, error) {
	var decoded nodeConfig
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		if line := yamlLine.FindStringSubmatch(err.Error()); line != nil {
			return decoded, fmt.Errorf("invalid YAML near its %s", line[1])
		}
		return decoded, errors.New("invalid YAML")
	}
	if err := kubejson.Unmarshal(data, &decoded); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			found, _, _ := strings.Cut(mismatch.Value, " ")
			return decoded, fmt.Errorf("%s has a value of the wrong type (%s)", mismatch.Field, found)
		}
		return decoded, errors.New("it is not a mapping with valid metadata")
	}
	if decoded.APIVersion != nodeConfigVersion || decoded.Kind != nodeConfigKind {
		return decoded, fmt.Errorf("it needs apiVersion %s and kind %s", nodeConfigVersion, nodeConfigKind)
	}
	if _, err := base64.StdEncoding.DecodeString(decoded.Spec.Cluster.CertificateAuthority); err != nil {
		return decoded, errors.New("spec.cluster.certificateAuthority is not base64")
	}
	return decoded, nil
}

func hasSecondDocument(text string) bool {
	decoder := yamlv3.NewDecoder(strings.NewReader(text))
	for i := 0; ; i++ {
		var document yamlv3.Node
		if decoder.Decode(&document) != nil {
			return false
		}
		if i > 0 && len(document.Content) > 0 && document.Content[0].Kind == yamlv3.MappingNode {
			return true
		}
	}
}
