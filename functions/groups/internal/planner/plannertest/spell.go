package plannertest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/template/built"
)

// spell writes a value on one line, leaving out the fields that are zero. It works
// by reflection so that a new field shows in the golden files without being listed.
func spell[T any](value T) string { return spellValue(reflect.ValueOf(value)) }

func spellValue(v reflect.Value) string {
	switch known := v.Interface().(type) {
	case time.Time:
		return spellTime(known)
	case time.Duration:
		return known.String()
	case *corev1.Node:
		return known.Name
	case resource.Quantity:
		return known.String()
	case asg.Ref:
		return known.String()
	case built.Template:
		return known.Ref().String()
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer:
		return spellValue(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if !empty(value) {
				parts = append(parts, field.Name+":"+spellValue(value))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, spellValue(v.Index(i)))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, spellValue(key)+"="+spellValue(value))
		}
		slices.Sort(parts)
	default:
		return spellWord(fmt.Sprint(v))
	}
	return "[" + strings.Join(parts, " ") + "]"
}

func empty(v reflect.Value) bool {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() == 0
	}
	return v.IsZero()
}

func spellWord(text string) string {
	if strings.Contains(text, " ") {
		return `"` + text + `"`
	}
	return text
}

func spellTime(t time.Time) string {
	if t.YearDay() == Start.YearDay() {
		return t.Format("15:04:05.999")
	}
	return t.Format("Jan2-15:04:05.999")
}
