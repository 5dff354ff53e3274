package pmi1

import (
	"fmt"
	"strconv"
	"strings"

	"mpishim/job"
	"mpishim/mpi"
	"mpishim/pmi"
)

func (r request) serve() error {
	switch command := r.fields["cmd"]; {
	case command == "initack":
		return r.initack()
	case command == "init" && r.fields["pmi_version"] == "2":
		r.reply("response_to_init rc=0 pmi_version=2 pmi_subversion=0")
	case r.link.Rank == nil:
		return errUnknownClient
	case !r.serveFacts(command) && !r.serveStore(command):
		return r.serveLife(command)
	}
	return nil
}

func (r request) serveFacts(command string) bool {
	switch rank := r.link.Rank; command {
	case "get_maxes":
		r.reply("maxes rc=0 kvsname_max=%d keylen_max=%d vallen_max=%d", pmi.MaxName, pmi.MaxKey, pmi.MaxValue)
	case "get_appnum":
		r.reply("appnum rc=0 appnum=%d", rank.Program())
	case "get_universe_size":
		r.reply("universe_size rc=0 size=%d", rank.World.StatedUniverse())
	case "get_my_kvsname":
		r.reply("my_kvsname rc=0 kvsname=%s", rank.World.Name)
	default:
		return false
	}
	return true
}

func (r request) serveStore(command string) bool {
	switch rank, service := r.link.Rank, r.fields["service"]; command {
	case "put":
		r.put()
	case "get":
		rank.Get(r.fields["kvsname"], r.fields["key"], r.found("get_result", "value"))
	case "publish_name":
		rank.Publish([]pmi.Name{{Key: service, Value: r.fields["port"]}}, func(status pmi.Status) {
			if status == pmi.Full {
				r.result("publish_result", false, "over_the_limit")
				return
			}
			r.result("publish_result", status == pmi.OK, "already_published")
		})
	case "lookup_name":
		rank.LookupPort(service, r.found("lookup_result", "port"))
	case "unpublish_name":
		rank.Unpublish([]string{service}, func(status pmi.Status) {
			r.result("unpublish_result", status == pmi.OK, "not_found")
		})
	default:
		return false
	}
	return true
}

func (r request) serveLife(command string) error {
	switch rank := r.link.Rank; command {
	case "init":
		r.init()
	case "barrier_in":
		return r.barrier()
	case "abort":
		rank.Abort(r.fields.Int("exitcode", 1), r.fields["message"])
	case "finalize":
		rank.Finalize()
		r.reply("finalize_ack rc=0")
	default:
		r.result(command+"_result", false, "not_supported")
	}
	return nil
}

// initack opens a connection to the port.
func (r request) initack() error {
	if !r.link.Claim(r.fields.Int("pmiid", -1)) {
		return fmt.Errorf("no rank here has the PMI_ID %.20q", r.fields["pmiid"])
	}
	rank := r.link.Rank
	r.reply("initack\ncmd=set size=%d\ncmd=set rank=%d\ncmd=set debug=0", rank.World.Size(), rank.ID.Rank)
	return nil
}

func (r request) init() {
	if r.fields["pmi_version"] != "1" {
		r.reply("response_to_init rc=1 pmi_version=1 pmi_subversion=1")
		return
	}
	// Older clients ignore a refusal, here and in a barrier, and would go on to hang.
	if err := r.link.Init(); err != nil {
		r.link.Rank.Abort(1, err.Error())
		return
	}
	subversion := 1
	if r.fields.Int("pmi_subversion", 1) > 1 || mpi.TraitsOf(r.link.Rank.World.Flavor).GroupBarriers {
		subversion = 2
	}
	r.reply("response_to_init rc=0 pmi_version=1 pmi_subversion=%d", subversion)
}

func (r request) put() {
	rank := r.link.Rank
	if name := r.fields["kvsname"]; name != "" && name != rank.World.Name || r.fields["key"] == "" {
		r.result("put_result", false, "bad_kvsname_or_key")
		return
	}
	reason := "over_the_limit"
	if len(r.fields["value"]) > pmi.MaxValue {
		reason = "value_too_long"
	}
	r.result("put_result", rank.Put(r.fields["key"], r.fields["value"]) == nil, reason)
}

// barrier serves PMI 1.1's barrier over the world, and 1.2's over group=RANKS:TAG.
func (r request) barrier() error {
	rank := r.link.Rank
	fence, suffix := pmi.Fence{Members: rank.World.Everyone()}, ""
	if group, given := r.fields["group"]; given {
		ranks, tag, _ := strings.Cut(group, ":")
		members, valid := parseGroup(rank, ranks)
		if !valid {
			return fmt.Errorf("%.40q is no group of ranks", group)
		}
		if fence = (pmi.Fence{Tag: tag, Members: members}); tag != "" {
			suffix = " tag=" + tag
		}
	}
	rank.Enter(fence, func(_ uint64, err error) {
		if err != nil {
			rank.Abort(1, err.Error())
			return
		}
		r.reply("barrier_out%s", suffix)
	})
	return nil
}

func parseGroup(rank *pmi.Rank, text string) (pmi.Members, bool) {
	switch text {
	case "WORLD":
		return rank.World.Everyone(), true
	case "NODE":
		return rank.World.Neighbours(), true
	}
	var ids []job.RankID
	for item := range strings.SplitSeq(text, ",") {
		number, err := strconv.Atoi(item)
		if err != nil || number < 0 {
			return nil, false
		}
		ids = append(ids, job.RankID{World: rank.ID.World, Rank: number})
	}
	return rank.Host().Members(ids)
}
