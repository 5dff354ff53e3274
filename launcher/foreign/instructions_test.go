package foreign

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"strings"
	"testing"

	"mpishim/job"
	"mpishim/launcher/wire"
)

// A site's launcher may cut or rewrite the variables that carry the instructions.
func FuzzInstructions(f *testing.F) {
	env, err := (&Instructions{Hosts: []string{"n1", "n2"}, HostOf: []int32{0, 1}, SlotOf: []int32{0, 0}, Slots: []Slot{{LocalSize: 1}}}).Encode()
	if err != nil {
		f.Fatal(err)
	}
	text := env.Get(InstructionsPrefix + "0")
	f.Add(text, "")
	f.Add(text[:20], text[20:])
	f.Add(text[:len(text)/2], "")
	f.Fuzz(func(t *testing.T, first, second string) {
		instructions, err := DecodeInstructions(job.Env{InstructionsPrefix + "0=" + first, InstructionsPrefix + "1=" + second})
		if err != nil {
			if first+second == text {
				t.Fatal(err)
			}
			return
		}
		again, err := instructions.Encode()
		if err == nil {
			_, err = DecodeInstructions(again)
		}
		if err != nil {
			t.Errorf("instructions that was read does not travel again: %v", err)
		}
	})
}

func TestAInstructionsOfAnotherVersionIsRefused(t *testing.T) {
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.BestSpeed)
	_, _ = packer.Write(wire.Append(wire.Append(nil, "0123456789abcdef"), Instructions{}))
	_ = packer.Close()
	_, err := DecodeInstructions(job.Env{InstructionsPrefix + "0=" + base64.RawURLEncoding.EncodeToString(packed.Bytes())})
	if err == nil || !strings.Contains(err.Error(), "another version of mpishim") {
		t.Errorf("got %v", err)
	}
}
