package pmix

import (
	"slices"

	"mpishim/pmi"
)

// The ranges of an event: who is to hear of it.
const (
	rangeLauncher = 1
	rangeHost     = 2
	rangeWorld    = 3
	rangeCustom   = 6
	rangeProcess  = 7
)

func (r *request) readListen() func() {
	codes := list(&r.decoder, func(d *decoder) int32 { return int32(d.uint32()) })
	return func() {
		r.finish(statusOK)
		r.listener.Want(codes)
	}
}

func (r *request) readNotify() func() {
	code, reach := int32(r.item().uint32()), r.item().uint(1)
	encoded := r.data
	targets := r.infos().get("pmix.evrange").procs
	encoded = slices.Clone(encoded[:len(encoded)-len(r.data)])
	return func() {
		r.whenKnown(targets, func() {
			var audience pmi.Members
			valid := true
			switch reach {
			case rangeLauncher, rangeProcess:
				r.finish(statusOK)
				return
			case rangeHost:
				audience = r.host.Residents()
			case rangeWorld:
				audience = r.rank.World.Everyone()
			case rangeCustom:
				audience, valid = r.members(targets)
			}
			if !valid {
				r.finish(statusBadParameter)
				return
			}
			r.rank.Notify(code, audience, encoded)
			r.finish(statusOK)
		})
	}
}

func (s *Session) sendEvent(event *pmi.Event) {
	head := append(message(nil).item(), byte(commandNotify)).status(status(event.Code)).item().proc(s.procOf(event.Source))
	if event.Data == nil { // Open MPI takes every proc in the list for a dead one
		head = head.list(1).string("pmix.evproc").uint32(0).kind(typeProc).proc(s.procOf(event.Source))
	}
	s.send(eventTag, append(head, event.Data...))
}
