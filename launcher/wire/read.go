package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
)

// firstElements is the room that a slice gets before any of its elements has been read.
const firstElements = 1024

// ErrDamaged says that the bytes are no value of the type.
var ErrDamaged = errors.New("the data is damaged or cut short")

// Read fills the zero value that into points to from the start of data, and returns the rest of data.
// The value shares no memory with data.
func Read(data []byte, into any) (rest []byte, err error) {
	r := reader{rest: data}
	if r.value(reflect.ValueOf(into).Elem()); r.damaged {
		return nil, ErrDamaged
	}
	return r.rest, nil
}

// A reader yields only zeros once it has found damage.
type reader struct {
	rest    []byte
	damaged bool
}

func (r *reader) require(sound bool) {
	if !sound {
		r.rest, r.damaged = nil, true
	}
}

func (r *reader) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.CanInt():
		number := take(r, binary.Varint)
		r.require(!v.OverflowInt(number))
		v.SetInt(number)
	case v.CanUint():
		number := take(r, binary.Uvarint)
		r.require(!v.OverflowUint(number))
		v.SetUint(number)
	case kind == reflect.Bool:
		v.SetBool(r.flag())
	case kind == reflect.String:
		v.SetString(string(r.bytes()))
	case kind == reflect.Slice:
		r.slice(v)
	case kind == reflect.Array:
		r.elements(v, 0)
	case kind == reflect.Map:
		r.pairs(v)
	case kind == reflect.Pointer:
		if r.flag() {
			v.Set(reflect.New(v.Type().Elem()))
			r.value(v.Elem())
		}
	default:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				r.value(field)
			}
		}
	}
}

func take[N int64 | uint64](r *reader, decode func([]byte) (N, int)) N {
	number, size := decode(r.rest)
	if r.require(size > 0); r.damaged {
		return 0
	}
	r.rest = r.rest[size:]
	return number
}

func (r *reader) flag() bool {
	number := take(r, binary.Uvarint)
	r.require(number <= 1)
	return number == 1
}

// length is held to what the data can fill, since every element takes at least a byte.
func (r *reader) length() int {
	length := take(r, binary.Uvarint)
	if r.require(length <= uint64(len(r.rest))); r.damaged {
		return 0
	}
	return int(length)
}

func (r *reader) bytes() []byte {
	length := r.length()
	taken := r.rest[:length]
	r.rest = r.rest[length:]
	return taken
}

func (r *reader) slice(v reflect.Value) {
	if v.Type().Elem().Kind() == reflect.Uint8 {
		if data := r.bytes(); len(data) > 0 {
			v.SetBytes(bytes.Clone(data))
		}
		return
	}
	for length := r.length(); v.Len() < length && !r.damaged; {
		have := v.Len()
		more := min(length-have, max(3*have, firstElements))
		v.Grow(more)
		v.SetLen(have + more)
		r.elements(v, have)
	}
}

func (r *reader) elements(v reflect.Value, first int) {
	for i := first; i < v.Len() && !r.damaged; i++ {
		r.value(v.Index(i))
	}
}

func (r *reader) pairs(v reflect.Value) {
	length := r.length()
	if length > 0 {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for ; length > 0 && !r.damaged; length-- {
		key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		r.value(key)
		r.value(element)
		v.SetMapIndex(key, element)
	}
}
