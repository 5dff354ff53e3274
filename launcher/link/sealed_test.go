package link

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/flynn/noise"
)

const upKey, downKey = 1, 2

func cipherWith(key byte) *noise.CipherState {
	return noise.UnsafeNewCipherState(noise.NewCipherSuite(noise.DH25519, noise.CipherAESGCM, noise.HashSHA256), [32]byte{key}, 0)
}

func seal(key byte, texts ...string) (frames [][]byte) {
	var w recording
	s := newSealed(&w, nil, cipherWith(key))
	for _, text := range texts {
		_, _ = s.Write([]byte(text))
		frames = append(frames, bytes.Clone(w.Next(w.Len())))
	}
	return frames
}

func unseal(data []byte) (*sealed, string, error) {
	s := newSealed(&recording{*bytes.NewBuffer(data)}, cipherWith(upKey), cipherWith(downKey))
	text, err := io.ReadAll(s)
	return s, string(text), err
}

func TestNothingIsReadPastADisturbedFrame(t *testing.T) {
	frames := seal(upKey, "a", "b", "c")
	a, b, c := frames[0], frames[1], frames[2]
	if _, text, err := unseal(slices.Concat(a, b, c)); text != "abc" || err != nil {
		t.Fatalf("read %q, %v", text, err)
	}
	cases := map[string][][]byte{
		"repeated":  {a, a, b, c},
		"dropped":   {a, c},
		"swapped":   {a, c, b},
		"sent back": {a, seal(downKey, "a", "b")[1], c},
		"cut":       {a, b[:len(b)-1]},
	}
	for bit := range 8 * len(b) {
		changed := bytes.Clone(b)
		changed[bit/8] ^= 1 << (bit % 8)
		cases["changed to "+string(changed)] = [][]byte{a, changed, c}
	}
	for name, frames := range cases {
		s, text, err := unseal(slices.Concat(frames...))
		if more, _ := s.Read(make([]byte, 1)); text != "a" || err == nil || more > 0 {
			t.Errorf("%q: read %q, %v, and then %d bytes", name, text, err, more)
		}
	}
}

func TestKeysAreReplacedInStep(t *testing.T) {
	texts := slices.Repeat([]string{"x"}, framesPerKey+1)
	early, _, _ := unseal(seal(upKey, "x")[0])
	late, text, err := unseal(slices.Concat(seal(upKey, texts...)...))
	if len(text) != len(texts) || err != nil || early.in.UnsafeKey() == late.in.UnsafeKey() {
		t.Errorf("read %d bytes, %v, with keys %x and %x", len(text), err, early.in.UnsafeKey(), late.in.UnsafeKey())
	}
}

// Whatever arrives, nothing but the sealed text is ever read, and that at most once.
func FuzzSealed(f *testing.F) {
	const text = "TOKEN=private"
	frame := seal(upKey, text)[0]
	if bytes.Contains(frame, []byte("private")) {
		f.Fatal("the text crosses in the clear")
	}
	f.Add(frame)
	f.Add(bytes.Repeat(frame, 2))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		want := ""
		if bytes.HasPrefix(data, frame) {
			want = text
		}
		if _, got, _ := unseal(data); got != want {
			t.Errorf("read %q, want %q", got, want)
		}
	})
}
