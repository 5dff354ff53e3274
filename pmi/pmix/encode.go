package pmix

import "encoding/binary"

// A message is bytes being encoded. Its methods append, as append does.
type message []byte

func (m message) uint16(number uint16) message { return binary.BigEndian.AppendUint16(m, number) }
func (m message) uint32(number uint32) message { return binary.BigEndian.AppendUint32(m, number) }
func (m message) kind(kind dataType) message   { return m.uint16(uint16(kind)) }

// item adds the count that comes before each top-level field.
func (m message) item() message { return m.uint32(1) }

func (m message) status(code status) message { return m.item().uint32(uint32(code)) }

func (m message) size(size uint64) message {
	return binary.BigEndian.AppendUint64(m.kind(typeUint64), size)
}

func (m message) string(text string) message {
	return append(append(m.uint32(uint32(len(text)+1)), text...), 0)
}

func (m message) blob(data []byte) message { return append(m.size(uint64(len(data))), data...) }

func (m message) proc(p proc) message { return m.string(p.world).uint32(p.rank) }

// list opens a list; its items follow.
func (m message) list(count int) message {
	if m = m.item().size(uint64(count)); count == 0 {
		return m
	}
	return m.uint32(uint32(count))
}

// key opens a top-level key and value; the bare value follows.
func (m message) key(key string, kind dataType) message { return m.item().string(key).kind(kind) }

func (m message) keyString(key, text string) message { return m.key(key, typeString).string(text) }
func (m message) keyTrue(key string) message         { return append(m.key(key, typeBool), 1) }

func (m message) keyUint16(key string, number int) message {
	return m.key(key, typeUint16).uint16(uint16(number))
}

func (m message) keyUint32(key string, number int) message {
	return m.key(key, typeUint32).uint32(uint32(number))
}

// card adds one blob of a reply to a get: whose keys they are, then the keys.
func (m message) card(owner proc, keys []byte) message {
	return m.item().blob(append(message(nil).item().proc(owner), keys...))
}
