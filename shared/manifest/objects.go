package manifest

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/yamldoc"
)

// APIVersion is that of drover's own kinds.
const APIVersion = "drover/v1"

// A kind is a sort of object that drover reads.
type kind struct {
	apiVersion, name string
	spec             reflect.Type
	namespaced       bool
	read             func(*reader, object)
}

// kinds is in the order of reading: the others depend on the Cluster.
func kinds() []kind {
	return []kind{
		{APIVersion, "Cluster", reflect.TypeFor[config.Cluster](), false, (*reader).readCluster},
		{"karpenter.k8s.aws/v1", "EC2NodeClass", reflect.TypeFor[config.NodeClass](), false, (*reader).readClass},
		{APIVersion, "NodeGroup", reflect.TypeFor[config.NodeGroup](), false, (*reader).readGroup},
		{nfd.APIVersion, "NodeFeatureRule", reflect.TypeFor[nfd.RuleSet](), false, (*reader).readRuleSet},
		{nfd.APIVersion, "NodeFeature", reflect.TypeFor[nfd.NodeFeature](), true, (*reader).readNodeFeature},
		{nfd.APIVersion, "NodeFeatureGroup", reflect.TypeFor[nfd.Group](), true, (*reader).readFeatureGroup},
	}
}

// An object is a document, or an item of a List.
type object struct {
	*yamldoc.Value
	// kind indexes kinds(); it is len(kinds()) for a document with no kind.
	kind            int
	found           bool
	name, namespace string
}

func (o object) metadata(field string) *yamldoc.Value { return o.Field("metadata").Field(field) }

// objects sorts out the files' documents, and refuses too many groups before
// any is decoded.
func (r *reader) objects(files []file) (objects []object, ok bool) {
	documents := 0
	groups := 0
	all := kinds()
	for _, f := range files {
		read, whole := r.report.Read(f.name, f.data)
		r.partial = r.partial || !whole
		documents += len(read)
		for _, document := range read {
			objects = r.appendObjects(objects, document, f.found)
		}
	}
	if documents == 0 && !r.partial {
		r.report.Fail(Problem{File: files[0].name, Message: "no manifests: there is no document to read"})
	}
	for _, o := range objects {
		if o.kind < len(all) && all[o.kind].name == "NodeGroup" {
			groups++
			if groups > MaxGroups {
				o.Errorf("more than %d NodeGroups", MaxGroups)
				return nil, false
			}
		}
	}
	slices.SortStableFunc(objects, func(a, b object) int { return a.kind - b.kind })
	return objects, true
}

func (r *reader) appendObjects(objects []object, v *yamldoc.Value, found bool) []object {
	version := v.Field("apiVersion").Text()
	name := v.Field("kind").Text()
	all := kinds()
	if i := slices.IndexFunc(all, func(k kind) bool { return k.apiVersion == version && k.name == name }); i >= 0 {
		return append(objects, object{Value: v, kind: i})
	}
	items := v.Field("items")
	// Skipping a List over its kind's spelling would release the groups in it.
	looksLikeList := items.IsList() && (strings.HasSuffix(name, "List") || items.Index(0).Field("kind").Present())
	switch {
	case name == "List" || looksLikeList:
		onlyFields(v, "apiVersion", "kind", "metadata", "items")
		if items.Present() && !items.IsList() {
			items.Want("a list")
		}
		for _, item := range items.Items() {
			objects = r.appendObjects(objects, item, false)
		}
	case version == "" || name == "":
		objects = append(objects, object{Value: v, kind: len(all), found: found})
	case misspelt(v, version, name):
		r.partial = true
	default:
		v.Warnf("skipped %s of %s, which drover does not read", yamldoc.Quote(name), yamldoc.Quote(version))
	}
	return objects
}

// misspelt reports a document that was meant for drover. Skipping it as
// another project's would release the group that it describes.
func misspelt(v *yamldoc.Value, version, name string) bool {
	group, _, grouped := strings.Cut(version, "/")
	var sameVersion []string
	for _, k := range kinds() {
		ours, _, _ := strings.Cut(k.apiVersion, "/")
		project, _, _ := strings.Cut(ours, ".")
		_, nearGroup := yamldoc.Nearest(group, []string{ours})
		if strings.EqualFold(k.name, name) && k.apiVersion != version && (nearGroup || !grouped || strings.HasPrefix(group, project)) {
			v.Field("apiVersion").Errorf("drover reads %s of %s only, got %s", k.name, k.apiVersion, yamldoc.Quote(version))
			return true
		}
		if ours == group {
			sameVersion = append(sameVersion, k.name)
		}
	}
	if _, slip := yamldoc.Nearest(name, sameVersion); slip || group == "drover" {
		v.Field("kind").Errorf("unknown kind %s%s", yamldoc.Quote(name), yamldoc.Suggest(name, sameVersion))
		return true
	}
	return false
}

var topLevel = []string{"apiVersion", "kind", "metadata", "spec", "status"}

func (r *reader) readObject(o object) {
	if o.kind == len(kinds()) {
		r.readStray(o)
		return
	}
	k := kinds()[o.kind]
	o.name = o.metadata("name").Text()
	o.Value = o.Named(title(k.name, o.name))
	onlyFields(o.Value, topLevel...)
	// The API server's own fields are in kubectl's output, and mean nothing here.
	onlyFields(o.Field("metadata"), yamldoc.Names(reflect.TypeFor[metav1.ObjectMeta]())...)
	o.metadata("name").Decode(&o.name)
	if o.name == "" {
		o.metadata("name").Rejectf("required")
	}
	if k.namespaced {
		o.metadata("namespace").Decode(&o.namespace)
		if o.namespace == "" {
			o.namespace = r.config.Cluster.Features.Namespace
		}
	}
	key := k.name + "/" + o.namespace + "/" + o.name
	if first := r.defined[key]; first != nil {
		o.metadata("name").Errorf("defined twice, first at %s", first.Position())
	} else {
		r.defined[key] = o.metadata("name")
	}
	k.read(r, o)
}

// title is what a problem calls an object.
func title(kind, name string) string {
	if len(content.IsLabelValue(name)) > 0 {
		name = yamldoc.Quote(name)
	}
	return strings.TrimSpace(kind + " " + name)
}

// readStray deals with a document that does not say what it is.
func (r *reader) readStray(o object) {
	meant := slices.ContainsFunc(topLevel[:4], func(field string) bool { return o.Field(field).Present() })
	switch {
	case r.ruleFiles[identity(o.File())]:
		return
	case o.found && !meant:
		o.Warnf("skipped a document that has no apiVersion and kind")
		return
	case !o.IsMapping():
		o.Want("a mapping with apiVersion and kind")
	default:
		for key, entry := range o.Entries() {
			if _, slip := yamldoc.Nearest(key, topLevel[:2]); slip && !slices.Contains(topLevel, key) {
				entry.Unknown(topLevel)
			}
		}
		for _, field := range topLevel[:2] {
			if o.Field(field).Text() == "" {
				o.Field(field).Errorf("required")
			}
		}
	}
	r.partial = true
}

func onlyFields(v *yamldoc.Value, valid ...string) {
	if v.Present() && !v.IsMapping() {
		v.Want("a mapping")
	}
	for key, entry := range v.Entries() {
		if !slices.Contains(valid, key) {
			entry.Unknown(valid)
		}
	}
}
