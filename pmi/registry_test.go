package pmi

import (
	"strings"
	"testing"
	"time"

	"mpishim/job"
)

// othersNames is a registry in which another job has published "service", and has then ended.
type othersNames struct{ added []string }

func (r *othersNames) Add(name Name) error { r.added = append(r.added, name.Key); return nil }
func (*othersNames) Find(key string) (Name, bool) {
	return Name{Key: key, Value: "theirs"}, key == "service"
}
func (*othersNames) Remove(string) bool { return false }
func (*othersNames) Unread(string) int  { return 0 }
func (*othersNames) Runs(string) bool   { return false }

type sharingHub struct {
	*Hub
	registry othersNames
	answers  []*Answer
	timers   []func()
}

func newSharingHub() *sharingHub {
	h := &sharingHub{}
	h.Hub = NewHub(HubOutput{
		Send: func(_ int, m *Down) { h.answers = append(h.answers, m.Answer) }, Spawn: func(job.Spawn, func(*job.World, error)) {},
		Registry: &h.registry, After: func(_ time.Duration, act func()) { h.timers = append(h.timers, act) },
	})
	h.directory.ranks = 2
	return h
}

func (h *sharingHub) publish(key string) {
	h.Handle(0, &Up{Publish: &Naming{Names: []Name{{Key: key, Value: "ours"}}}})
}

func TestAJobsOwnNameBeatsAnotherJobs(t *testing.T) {
	h := newSharingHub()
	h.Handle(0, &Up{Lookup: &Lookup{Keys: []string{"service"}}})
	h.publish("service")
	if h.timers[0](); len(h.answers) != 2 || h.answers[0].Text != "" || h.answers[1].Names[0].Value != "ours" {
		t.Errorf("got %+v", h.answers)
	}

	late := newSharingHub()
	late.Handle(0, &Up{Lookup: &Lookup{Keys: []string{"service"}}})
	late.timers[0]()
	if late.publish("service"); late.answers[0].Names[0].Value != "theirs" || !strings.Contains(late.answers[1].Text, "--shim-names job") {
		t.Errorf("got %+v and %+v", late.answers[0], late.answers[1])
	}
}

func TestASpawnTouchesNoFile(t *testing.T) {
	h := newSharingHub()
	h.Handle(0, &Up{Spawn: &job.Spawn{Programs: []job.SpawnProgram{{Env: job.Env{"OMPI_PARENT_PORT=7.0:12"}}}}})
	h.publish("7.0:12:accept")
	h.Handle(0, &Up{Lookup: &Lookup{Keys: []string{"7.0:12:connect"}, Wait: true}})
	if h.publish("7.0:123:accept"); len(h.registry.added) != 1 || len(h.timers) > 0 {
		t.Errorf("shared %q, with %d timers", h.registry.added, len(h.timers))
	}
}

func TestNobodyWaitsForAJobThatHasEnded(t *testing.T) {
	h := newSharingHub()
	if h.Handle(0, &Up{Lookup: &Lookup{Keys: []string{"k"}, Wait: true, While: WorldName(1, 0)}}); len(h.answers) != 1 || h.answers[0].Status != NotFound {
		t.Errorf("got %+v", h.answers)
	}
}
