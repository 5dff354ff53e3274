package pmi

import "fmt"

// Publish adds names to the job's name service: all of them or, when one is taken, none.
func (r *Rank) Publish(names []Name, done func(Status)) {
	r.host.ask(&Up{Publish: &Naming{Owner: r.ID, Names: names}}, func(a *Answer) {
		if a.Status == Full {
			r.refuse(fmt.Sprintf("the published names have reached their limit of %d MiB", maxNames>>20))
		}
		if a.Text != "" {
			r.Warn(a.Text)
		}
		done(a.Status)
	})
}

// Unpublish withdraws names; with no keys, all that this rank has published.
func (r *Rank) Unpublish(keys []string, done func(Status)) {
	naming := &Naming{Owner: r.ID}
	for _, key := range keys {
		naming.Names = append(naming.Names, Name{Key: key})
	}
	r.host.ask(&Up{Unpublish: naming}, func(a *Answer) { done(a.Status) })
}

// Lookup finds those of the names that exist; the status is OK when any does. Calling giveUp makes a
// lookup that still waits end as TimedOut.
func (r *Rank) Lookup(lookup Lookup, done func([]Name, Status)) (giveUp func()) {
	ticket := r.host.ask(&Up{Lookup: &lookup}, func(a *Answer) { done(a.Names, a.Status) })
	return func() { r.host.out.Send(&Up{Ticket: ticket, GiveUp: true}) }
}

// LookupPort finds the text that was published under one key, without waiting for it.
func (r *Rank) LookupPort(key string, done func(port string, found bool)) {
	r.Lookup(Lookup{Keys: []string{key}}, func(names []Name, status Status) {
		if status != OK || names[0].Typed {
			done("", false)
			return
		}
		done(names[0].Value, true)
	})
}
