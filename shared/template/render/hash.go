package render

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
)

// Hashes identify a template's content, whatever its name and version.
type Hashes struct {
	// Content covers every field.
	Content string
	// Node leaves out labels and taints, which can be changed on a live node.
	Node string
	// Settings leaves out the image.
	Settings string
}

// JSON spells data as the AWS CLI does, with sorted keys and without what is
// unset. Leaving that out also keeps every hash, and so every node, as it is
// when a newer SDK adds fields.
func JSON(data Data) json.RawMessage {
	tree, ok := members(reflect.ValueOf(data))
	if !ok {
		return json.RawMessage("{}")
	}
	// The tree holds only maps, lists, strings, booleans, numbers and times.
	text, _ := json.Marshal(tree)
	return text
}

// members returns what is set in v, and whether anything is. A pointer to "",
// false or 0 is set: NoDevice is "", and false overrides a subnet's default.
func members(v reflect.Value) (any, bool) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return nil, false
		}
		if _, isTime := v.Interface().(json.Marshaler); isTime || v.Elem().Kind() != reflect.Struct {
			return v.Interface(), true
		}
		return members(v.Elem())
	case reflect.Struct:
		object := map[string]any{}
		for field, value := range v.Fields() {
			if !field.IsExported() {
				continue
			}
			if member, ok := members(value); ok {
				object[field.Name] = member
			}
		}
		return object, len(object) > 0
	case reflect.Slice:
		var list []any
		for i := range v.Len() {
			if member, ok := members(v.Index(i)); ok {
				list = append(list, member)
			}
		}
		return list, len(list) > 0
	}
	return v.Interface(), !v.IsZero()
}

func hash(data Data) string { return digest(JSON(data)) }

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}
