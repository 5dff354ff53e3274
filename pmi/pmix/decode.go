package pmix

import (
	"bytes"
	"errors"
)

const (
	// maxDepth bounds how deep arrays and infos nest.
	maxDepth = 16
	// maxItems bounds a list, whose items take far more room in memory than on the wire.
	maxItems = 1 << 22
)

var (
	errMalformed = errors.New("a PMIx message is cut short or malformed")
	// errUnknownType is no fault of the client's, but a value has no length to skip it by.
	errUnknownType = errors.New("a PMIx message holds a type that is not supported")
)

// A decoder reads a message. After its first error it returns zero values, so callers check once.
type decoder struct {
	data []byte
	err  error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err, d.data = err, nil
	}
}

func (d *decoder) more() bool { return len(d.data) > 0 }

func (d *decoder) take(length uint64) []byte {
	if length > uint64(len(d.data)) {
		d.fail(errMalformed)
		return nil
	}
	taken := d.data[:length:length]
	d.data = d.data[length:]
	return taken
}

func (d *decoder) uint(width int) uint64 {
	var number uint64
	for _, b := range d.take(uint64(width)) {
		number = number<<8 | uint64(b)
	}
	return number
}

func (d *decoder) uint32() uint32 { return uint32(d.uint(4)) }

// item reads the count that comes before each top-level field.
func (d *decoder) item() *decoder {
	if d.uint32() != 1 {
		d.fail(errMalformed)
	}
	return d
}

// native reads a C int or size_t, which is preceded by the code of its true type.
func (d *decoder) native() uint64 {
	width := dataType(d.uint(2)).width()
	if width == 0 {
		d.fail(errMalformed)
	}
	return d.uint(width)
}

func (d *decoder) string() string {
	text, _, _ := bytes.Cut(d.take(d.uint(4)), []byte{0})
	return string(text)
}

// terminated reads a string of the handshake, which has no length before it.
func (d *decoder) terminated() string {
	end := bytes.IndexByte(d.data, 0)
	if end < 0 {
		d.fail(errMalformed)
		return ""
	}
	return string(d.take(uint64(end) + 1)[:end])
}

func (d *decoder) blob() []byte { return d.take(d.native()) }

func (d *decoder) proc() proc { return proc{d.string(), d.uint32()} }

func (d *decoder) info() info { return d.nestedInfo(0) }

func (d *decoder) nestedInfo(depth int) info {
	key := d.string()
	d.uint32() // flags
	return info{key, d.value(depth)}
}

func (d *decoder) value(depth int) value {
	start := d.data
	v := d.bare(dataType(d.uint(2)), depth)
	v.encoded = start[:len(start)-len(d.data)]
	return v
}

func (d *decoder) bare(kind dataType, depth int) value {
	v := value{kind: kind}
	if depth > maxDepth {
		d.fail(errMalformed)
		return v
	}
	switch kind {
	case typeUndefined:
	case typeString, typeFloat, typeDouble, typeNamespace:
		v.text = d.string()
	case typeSize, typePID, typeInt, typeUint:
		v.number = d.native()
	case typeTimeval:
		d.take(16)
	case typeProc:
		v.procs = []proc{d.proc()}
	case typeBlob, typeCompressedString, typeCompressedBlob:
		d.blob()
	case typeEnvar:
		v.text = d.string() + "=" + d.string()
		d.take(1)
	case typeValue:
		d.value(depth + 1)
	case typeInfo:
		v.infos = infos{d.nestedInfo(depth + 1)}
	case typeArray:
		v.procs, v.infos = d.array(depth + 1)
	default:
		if kind.width() == 0 {
			d.fail(errUnknownType)
		}
		v.number = d.uint(kind.width())
	}
	return v
}

// array passes over an array, and returns its elements when they are procs or infos.
func (d *decoder) array(depth int) (procs []proc, found infos) {
	kind, count := dataType(d.uint(2)), d.native()
	// Every type but this one takes room, so a false count ends at the end of the data.
	for ; count > 0 && kind != typeUndefined && d.err == nil; count-- {
		element := d.bare(kind, depth)
		procs, found = append(procs, element.procs...), append(found, element.infos...)
	}
	return procs, found
}

func repeat[T any](d *decoder, count uint64, read func(*decoder) T) []T {
	if count > maxItems || count > uint64(len(d.data)) {
		d.fail(errMalformed)
	}
	var items []T
	for ; count > 0 && d.err == nil; count-- {
		items = append(items, read(d))
	}
	return items
}

// list reads a size and then, unless it is 0, one field that holds so many items.
func list[T any](d *decoder, read func(*decoder) T) []T {
	count := d.item().native()
	if count > 0 && d.uint(4) != count {
		d.fail(errMalformed)
	}
	return repeat(d, count, read)
}

func (d *decoder) procs() []proc { return list(d, (*decoder).proc) }
func (d *decoder) infos() infos  { return list(d, (*decoder).info) }

// keys reads a size and then so many fields of one string each.
func (d *decoder) keys() []string {
	return repeat(d, d.item().native(), func(d *decoder) string { return d.item().string() })
}
