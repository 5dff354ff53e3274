package pmi2

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
	"mpishim/mpi"
	"mpishim/pmi"
)

func (r request) serve() error {
	command := r.fields["cmd"]
	if r.link.Rank == nil && (command != "fullinit" || !r.link.Claim(r.fields.Int("srcid", r.fields.Int("pmirank", -1)))) {
		return errors.New("the client has not said which rank it is")
	}
	if !r.serveLife(command) && !r.serveStore(command) && !r.serveNames(command) {
		r.fail("not supported")
	}
	return nil
}

func (r request) serveLife(command string) bool {
	switch rank := r.link.Rank; command {
	case "fullinit":
		r.fullinit()
	case "job-getid":
		r.succeed("jobid", rank.World.Name)
	case "job-connect", "job-disconnect":
		r.connect()
	case "spawn":
		r.spawn()
	case "abort":
		r.abort()
	case "finalize":
		rank.Finalize()
		r.succeed()
	default:
		return false
	}
	return true
}

func (r request) serveStore(command string) bool {
	switch rank, key := r.link.Rank, r.fields["key"]; command {
	case "kvs-put":
		r.result(rank.Put(key, r.fields["value"]))
	case "kvs-get":
		rank.Get(r.fields["jobid"], key, r.found)
	case "kvs-fence":
		rank.Enter(pmi.Fence{Members: rank.World.Everyone()}, func(_ uint64, err error) { r.released(err) })
	case "info-getjobattr":
		rank.Get("", key, r.found)
	case "info-putnodeattr":
		r.result(rank.PutAttribute(key, r.fields["value"]))
	case "info-getnodeattr":
		rank.GetAttribute(key, strings.EqualFold(r.fields["wait"], "TRUE"), r.found)
	case "ring":
		rank.Ring(r.fields["ring-left"], r.fields["ring-right"], func(left, right string, err error) {
			r.released(err, "ring-count", strconv.Itoa(rank.ID.Rank), "ring-left", left, "ring-right", right)
		})
	default:
		return false
	}
	return true
}

func (r request) serveNames(command string) bool {
	result := func(reason string) func(pmi.Status) {
		return func(status pmi.Status) {
			switch status {
			case pmi.OK:
				r.succeed()
			case pmi.Full:
				r.fail("over the limit")
			default:
				r.fail(reason)
			}
		}
	}
	switch rank, name := r.link.Rank, r.fields["name"]; command {
	case "name-publish":
		rank.Publish([]pmi.Name{{Key: name, Value: r.fields["port"]}}, result("already published"))
	case "name-unpublish":
		rank.Unpublish([]string{name}, result("not found"))
	case "name-lookup":
		rank.LookupPort(name, func(port string, found bool) {
			if !found {
				r.fail("not found")
				return
			}
			r.succeed("found", "TRUE", "value", port, "port", port) // libpmi2.so reads value, and MPICH port
		})
	default:
		return false
	}
	return true
}

func (r request) released(err error, fields ...string) {
	if err != nil {
		r.link.Rank.Abort(1, err.Error())
		return
	}
	r.succeed(fields...)
}

func (r request) fullinit() {
	rank := r.link.Rank
	if err := r.link.Init(); err != nil {
		rank.Abort(1, err.Error())
		return
	}
	fields := []string{
		"pmi-version", "2", "pmi-subversion", "0", "rank", strconv.Itoa(rank.ID.Rank),
		"size", strconv.Itoa(rank.World.Size()), "appnum", strconv.Itoa(rank.Program()),
		"debugged", "FALSE", "pmiverbose", "FALSE",
	}
	if rank.ID.World > 0 {
		// Clients only test that the field is there.
		fields = append(fields, "spawner-jobid", rank.Host().World(0).Name)
	}
	r.succeed(fields...)
}

// connect has nothing to set up: every world's keys can be read from every other.
func (r request) connect() {
	host := r.link.Rank.Host()
	host.CatchUp(func() {
		if host.Named(r.fields["jobid"]) == nil {
			r.fail("no such job")
			return
		}
		r.succeed("kvscopy", "FALSE")
	})
}

// abort takes MPI_Abort's code from the library's message, since PMI2_Abort has no place for it.
func (r request) abort() {
	text := r.fields["msg"] + r.fields["message"]
	code := r.fields.Int("exitcode", 1)
	_, call, _ := strings.Cut(text, "MPI_Abort(")
	call, _, _ = strings.Cut(call, ")")
	if given, err := strconv.Atoi(call[strings.LastIndexByte(call, ' ')+1:]); err == nil {
		code = given
	}
	r.link.Rank.Abort(code, text)
}

func (r request) spawn() {
	var programs []job.SpawnProgram
	// Each program's fields run from its subcmd to the next.
	end := len(r.pairs)
	for start, pair := range slices.Backward(r.pairs) {
		if pair.Key == "subcmd" {
			programs, end = append(programs, spawnProgram(index(r.pairs[start:end]))), start
		}
	}
	slices.Reverse(programs)
	r.link.Rank.Spawn(programs, r.fields.Pairs("ppkey", "ppval"), func(world string, ok bool) {
		if !ok {
			r.fail("spawn failed")
			return
		}
		r.succeed("jobid", world)
	})
}

func spawnProgram(fields pmi.Fields) job.SpawnProgram {
	program := job.SpawnProgram{
		Argv:  slices.Insert(fields.Series("argv", 0), 0, fields["subcmd"]),
		Count: fields.Int("maxprocs", -1),
	}
	for _, info := range fields.Pairs("infokey", "infoval") {
		mpi.ApplySpawnKey(&program, info.Key, info.Value)
	}
	return program
}
