package wire

import "reflect"

// Clone returns a deep copy of one of the SDK's values, as a trip over the
// network would. Unexported fields, such as a time's, are copied as they are.
func Clone[T any](value T) T {
	detach(reflect.ValueOf(&value).Elem())
	return value
}

// detach replaces whatever v shares with its original.
func detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(detached(v.Elem()).Addr())
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(detached(v.Elem()))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				detach(field)
			}
		}
	case reflect.Slice:
		if !v.IsNil() {
			items := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
			reflect.Copy(items, v)
			for i := range items.Len() {
				detach(items.Index(i))
			}
			v.Set(items)
		}
	case reflect.Map:
		if !v.IsNil() {
			items := reflect.MakeMapWithSize(v.Type(), v.Len())
			for key, item := range v.Seq2() {
				items.SetMapIndex(key, detached(item))
			}
			v.Set(items)
		}
	}
}

func detached(v reflect.Value) reflect.Value {
	fresh := reflect.New(v.Type()).Elem()
	fresh.Set(v)
	detach(fresh)
	return fresh
}
