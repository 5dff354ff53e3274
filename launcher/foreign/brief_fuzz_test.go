package foreign

import (
	"testing"

	"mpishim/job"
)

// A site's launcher may cut or rewrite the variables that carry the brief.
func FuzzBrief(f *testing.F) {
	env, err := (&Brief{Hosts: []string{"n1", "n2"}, HostOf: []int32{0, 1}, SeatOf: []int32{0, 0}, Seats: []Seat{{LocalSize: 1}}}).Encode()
	if err != nil {
		f.Fatal(err)
	}
	text := env.Get(BriefPrefix + "0")
	f.Add(text, "")
	f.Add(text[:20], text[20:])
	f.Add(text[:len(text)/2], "")
	f.Fuzz(func(t *testing.T, first, second string) {
		brief, err := DecodeBrief(job.Env{BriefPrefix + "0=" + first, BriefPrefix + "1=" + second})
		if err != nil {
			if first+second == text {
				t.Fatal(err)
			}
			return
		}
		again, err := brief.Encode()
		if err == nil {
			_, err = DecodeBrief(again)
		}
		if err != nil {
			t.Errorf("a brief that was read does not travel again: %v", err)
		}
	})
}
