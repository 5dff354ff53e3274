package wire

import (
	"fmt"
	"hash/fnv"
	"io"
	"reflect"
	"slices"
)

// Shape is a digest of the values' types, which changes with any field and is the same on every
// architecture. It refuses a type that cannot travel.
func Shape(values ...any) (string, error) {
	hash := fnv.New64a()
	for _, value := range values {
		if err := describe(hash, reflect.TypeOf(value), nil); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%016x", hash.Sum64()), nil
}

func describe(to io.Writer, t reflect.Type, within []reflect.Type) error {
	if slices.Contains(within, t) {
		return fmt.Errorf("%s holds itself, so its data could nest without end", t)
	}
	_, _ = io.WriteString(to, t.String()+" "+t.Kind().String()+"{")
	var parts []reflect.Type
	switch t.Kind() {
	case reflect.Map:
		parts = append(parts, t.Key(), t.Elem())
	case reflect.Array:
		if t.Len() == 0 {
			return fmt.Errorf("%s has no element", t)
		}
		_, _ = fmt.Fprint(to, t.Len())
		fallthrough
	case reflect.Pointer, reflect.Slice:
		parts = append(parts, t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				_, _ = io.WriteString(to, field.Name+",")
				parts = append(parts, field.Type)
			}
		}
		if parts == nil {
			return fmt.Errorf("%s has no exported field", t)
		}
	default:
		if zero := reflect.Zero(t); !zero.CanInt() && !zero.CanUint() && t.Kind() != reflect.Bool && t.Kind() != reflect.String {
			return fmt.Errorf("%s is no plain value", t)
		}
	}
	for _, part := range parts {
		if err := describe(to, part, append(within, t)); err != nil {
			return err
		}
	}
	_, _ = io.WriteString(to, "}")
	return nil
}
