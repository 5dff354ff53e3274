package link

import (
	"bytes"
	"errors"
	"sync"
	"testing"
)

func TestDataOfEverySizeCrossesTwoLinks(t *testing.T) {
	source, middleIn := pair(t)
	middleOut, sink := pair(t)
	sizes := []int{1, minPayload - 1, minPayload, 100000, 99999, maxPayload, 100000, maxPayload + 1, 0, minPayload}
	for number, size := range sizes {
		source.Send(Message{Body: Output{Data: bytes.Repeat([]byte{byte(number)}, size)}})
		middleOut.Send(receive(t, middleIn))
	}
	for number, size := range sizes {
		output, _ := receive(t, sink).Body.(Output)
		if !bytes.Equal(output.Data, bytes.Repeat([]byte{byte(number)}, size)) {
			t.Errorf("piece %d, of %d bytes, arrived changed", number, size)
		}
		output.Payload.Release()
	}
}

func TestAnImpossiblePayloadIsRefused(t *testing.T) {
	for _, size := range []int{-1, maxPayload + 1} {
		m := Message{Body: Input{Payload: Payload{Follows: size}}}
		if err := readPayload(bytes.NewReader(nil), &sync.Pool{}, &m); !errors.Is(err, errPayload) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}
