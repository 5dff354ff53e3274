package pmix

import (
	"strings"

	"mpishim/pmi"
)

// persistFirstRead is the persistence of a name that goes when it is first looked up.
const persistFirstRead = 1

func statusOf(outcome pmi.Status) status {
	switch outcome {
	case pmi.OK:
		return statusOK
	case pmi.Duplicate:
		return statusDuplicate
	case pmi.Full:
		return statusOutOfResource
	case pmi.TimedOut:
		return statusTimedOut
	}
	return statusNotFound
}

func (r *request) conclude(outcome pmi.Status) { r.finish(statusOf(outcome)) }

func (r *request) readPublish() func() {
	r.item().uint32() // the user
	given := r.infos()
	once := given.get("pmix.persist").number == persistFirstRead
	var names []pmi.Name
	for _, item := range given {
		switch {
		case strings.HasPrefix(item.key, "pmix."):
		case item.kind == typeString:
			names = append(names, pmi.Name{Key: item.key, Value: item.text, Once: once})
		default:
			names = append(names, pmi.Name{Key: item.key, Value: string(item.encoded), Typed: true, Once: once})
		}
	}
	return func() { r.rank.Publish(names, r.conclude) }
}

// readLookup serves lookup and unpublish, whose requests are alike.
func (r *request) readLookup(c command) func() {
	r.item().uint32() // the user
	keys, directives := r.keys(), r.infos()
	if c == commandUnpublish {
		return func() { r.rank.Unpublish(keys, r.conclude) }
	}
	return func() {
		_, wait := directives.find("pmix.wait")
		// As a boolean it says whether to wait, and as a number for how many keys, with 0 for all.
		wait = wait && (directives.get("pmix.wait").kind != typeBool || directives.flag("pmix.wait"))
		r.limit(directives, r.rank.Lookup(pmi.Lookup{Keys: keys, Wait: wait}, r.replyNames))
	}
}

func (r *request) replyNames(names []pmi.Name, outcome pmi.Status) {
	if outcome != pmi.OK {
		r.conclude(outcome)
		return
	}
	reply := success().list(len(names))
	for _, name := range names {
		if reply = reply.proc(r.procOf(name.Owner)).string(name.Key); name.Typed {
			reply = append(reply, name.Value...)
		} else {
			reply = reply.kind(typeString).string(name.Value)
		}
	}
	r.reply(reply)
}
