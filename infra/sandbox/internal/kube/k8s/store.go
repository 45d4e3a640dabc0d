package k8s

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// A table holds the objects of one kind.
type table struct {
	items map[string]Object
	// keys is sorted, as etcd's are. It is brought up to date only when a list
	// needs it: added waits to be merged in, and removed keys may linger.
	keys, added []string
	stale       bool
}

func (t *table) sorted() []string {
	if t.stale {
		slices.Sort(t.added)
		merged := make([]string, 0, len(t.items))
		for a, b := t.keys, t.added; len(a)+len(b) > 0; {
			if len(a) == 0 || len(b) > 0 && b[0] < a[0] {
				a, b = b, a
			}
			if t.items[a[0]] != nil {
				merged = append(merged, a[0])
			}
			a = a[1:]
		}
		t.keys, t.added, t.stale = slices.Compact(merged), nil, false
	}
	return t.keys
}

func key(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "/" + name
}

func keyOf(o Object) string { return key(o.GetNamespace(), o.GetName()) }

// Version returns the resource version of the latest write.
func (c *Cluster) Version() string { return strconv.FormatInt(c.version, 10) }

// Get returns a stored object, or nil. The caller must not change it.
func (c *Cluster) Get(kind *Kind, namespace, name string) Object {
	return c.tables[kind].items[key(namespace, name)]
}

// List returns a namespace's objects, or all for "", in the order of their keys.
func (c *Cluster) List(kind *Kind, namespace string) []Object {
	t := c.tables[kind]
	keys, prefix := t.sorted(), key(namespace, "")
	first, _ := slices.BinarySearch(keys, prefix)
	var list []Object
	for _, k := range keys[first:] {
		if !strings.HasPrefix(k, prefix) {
			break
		}
		list = append(list, t.items[k])
	}
	return list
}

// Put stores o, with no admission or validation, and takes it over.
func (c *Cluster) Put(kind *Kind, o Object) {
	if o.GetName() == "" {
		o.SetName(c.GenerateName(kind, o.GetNamespace(), o.GetGenerateName()))
	}
	t, k := c.tables[kind], keyOf(o)
	before := t.items[k]
	if before == nil {
		o.SetUID(types.UID(c.rand.UUID()))
		o.SetCreationTimestamp(c.now())
		if kind != Nodes {
			o.SetGeneration(1)
		}
		t.added, t.stale = append(t.added, k), true
	} else {
		o.SetUID(before.GetUID())
		o.SetCreationTimestamp(before.GetCreationTimestamp())
	}
	c.version++
	o.SetResourceVersion(c.Version())
	t.items[k] = o
	c.changed(kind, before, o)
}

// Edit stores a changed copy of an object, and reports whether there was one.
func Edit[T Object](c *Cluster, kind *Kind, namespace, name string, change func(T)) bool {
	o := c.Get(kind, namespace, name)
	if o == nil {
		return false
	}
	edited := o.DeepCopyObject().(T)
	change(edited)
	c.Put(kind, edited)
	return true
}

// Remove takes an object out at once.
func (c *Cluster) Remove(kind *Kind, namespace, name string) {
	t, k := c.tables[kind], key(namespace, name)
	if before := t.items[k]; before != nil {
		delete(t.items, k)
		t.stale = true
		c.version++
		c.changed(kind, before, nil)
	}
}

// GenerateName returns an unused name that starts with prefix.
func (c *Cluster) GenerateName(kind *Kind, namespace, prefix string) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	for {
		name := []byte(prefix[:min(len(prefix), 58)])
		for range 5 {
			name = append(name, alphabet[c.rand.IntN(len(alphabet))])
		}
		if c.Get(kind, namespace, string(name)) == nil {
			return string(name)
		}
	}
}

// inOrder keeps map order out of the simulation.
func inOrder[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
