package pmi1

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"mpishim/job"
	"mpishim/mpi"
	"mpishim/pmi"
)

const (
	spawnStart = "mcmd=spawn\n"
	spawnEnd   = "\nendcmd\n"
)

// serveSpawn handles a spawn, which is a block of lines for each program, once its last block is there.
func serveSpawn(link *pmi.Link, data []byte) (int, error) {
	if link.Rank == nil {
		return 0, errUnknownClient
	}
	var programs []job.SpawnProgram
	var preput []job.KeyValue
	for rest := data; ; {
		block, after, whole := bytes.Cut(rest, []byte(spawnEnd))
		if len(data)-len(after) > maxSpawn {
			return 0, fmt.Errorf("a spawn is longer than %d bytes", maxSpawn)
		}
		if !whole {
			return 0, nil
		}
		fields := parseBlock(string(block))
		programs = append(programs, spawnProgram(fields))
		if preput == nil { // old clients repeat it in each block
			preput = fields.Pairs("preput_key_", "preput_val_")
		}
		if rest = after; len(programs) >= fields.Int("totspawns", 1) {
			link.Rank.Spawn(programs, preput, func(_ string, ok bool) {
				request{link: link}.result("spawn_result", ok, "spawn_failed")
			})
			return len(data) - len(rest), nil
		}
	}
}

func parseBlock(block string) pmi.Fields {
	fields := pmi.Fields{}
	for line := range strings.SplitSeq(block, "\n") {
		key, value, _ := strings.Cut(line, "=")
		fields[key] = value
	}
	return fields
}

func spawnProgram(fields pmi.Fields) job.SpawnProgram {
	// Some clients count arguments from 0 and most from 1.
	args := fields.Series("arg", 0)
	if args == nil {
		args = fields.Series("arg", 1)
	}
	program := job.SpawnProgram{Argv: slices.Insert(args, 0, fields["execname"]), Count: fields.Int("nprocs", -1)}
	for _, info := range fields.Pairs("info_key_", "info_val_") {
		mpi.ApplySpawnKey(&program, info.Key, info.Value)
	}
	return program
}
