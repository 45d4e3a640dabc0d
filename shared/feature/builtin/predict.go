package builtin

import (
	"sync"

	"github.com/nodedrover/drover/shared/aws/instancetype"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/feature"
	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/image/ami"
)

// A Predictor says what the manifests' rules will give nodes that do not exist
// yet. It is safe for concurrent use.
type Predictor struct {
	mu       sync.Mutex
	settings nfd.Settings
	engine   *feature.Engine
}

// NewPredictor compiles the rules.
func NewPredictor(cfg *config.Config) *Predictor {
	return &Predictor{settings: cfg.Cluster.Features, engine: feature.New(cfg.Cluster.Features, cfg.FeatureRules)}
}

// Predict returns the output that is certain from the instance type and the image.
func (p *Predictor) Predict(t instancetype.Type, image ami.Image) nfd.Output {
	found := Discover(Facts{Type: t, Image: image}, p.settings)
	if p.settings.NoPublish {
		return nfd.Output{}
	} else if found == nil {
		found = &nfd.NodeFeature{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.engine.Predict(*found, func(name string) bool { return BeforeBoot(name) && (name != "ec2.image" || image.ID != "") })
}
