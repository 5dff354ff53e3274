// Package wire turns plain values into bytes for another copy of this binary. The bytes name no type
// or field, so both ends must agree on the types' Shape. encoding/gob, which sends them along, spent
// a sixth of a short-lived agent's processor time on describing and compiling types.
//
//	bool, unsigned    uvarint
//	signed            varint
//	string, []byte    length, bytes
//	slice, map        length, elements or pairs; an empty one arrives as nil
//	array             elements
//	pointer           0, or 1 and the value
//	struct            exported fields, in order
package wire

import (
	"encoding/binary"
	"reflect"
)

// Append adds a value to data. Its type must be one that Shape accepts.
func Append(data []byte, value any) []byte { return appendValue(data, reflect.ValueOf(value)) }

func appendValue(data []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case v.CanInt():
		return binary.AppendVarint(data, v.Int())
	case v.CanUint():
		return binary.AppendUvarint(data, v.Uint())
	case kind == reflect.Bool:
		return appendBool(data, v.Bool())
	case kind == reflect.String:
		return append(appendLength(data, v), v.String()...)
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return append(appendLength(data, v), v.Bytes()...)
	case kind == reflect.Slice:
		return appendElements(appendLength(data, v), v)
	case kind == reflect.Array:
		return appendElements(data, v)
	case kind == reflect.Map:
		data = appendLength(data, v)
		for pairs := v.MapRange(); pairs.Next(); {
			data = appendValue(appendValue(data, pairs.Key()), pairs.Value())
		}
	case kind == reflect.Pointer:
		if data = appendBool(data, !v.IsNil()); !v.IsNil() {
			return appendValue(data, v.Elem())
		}
	default:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				data = appendValue(data, field)
			}
		}
	}
	return data
}

func appendBool(data []byte, value bool) []byte {
	if value {
		return append(data, 1)
	}
	return append(data, 0)
}

func appendLength(data []byte, v reflect.Value) []byte {
	return binary.AppendUvarint(data, uint64(v.Len()))
}

func appendElements(data []byte, v reflect.Value) []byte {
	for i := range v.Len() {
		data = appendValue(data, v.Index(i))
	}
	return data
}
