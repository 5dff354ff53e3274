package pmi1

import (
	"bytes"
	"strings"

	"mpishim/pmi"
)

// serveGet is a short cut for the one request whose number grows with the square of a job's size. It
// serves a get that is spelt as libraries spell it and finds a key of the rank's own world, and leaves
// all else to the general path.
func serveGet(link *pmi.Link, line []byte) (served bool) {
	const head = "cmd=get_result rc=0 value="
	rest, isGet := bytes.CutPrefix(line, []byte("cmd=get kvsname="))
	if !isGet || link.Rank == nil {
		return false
	}
	world := link.Rank.World
	name, key, _ := bytes.Cut(rest, []byte(" key="))
	if string(name) != world.Name || len(key) == 0 || bytes.ContainsAny(key, " \x00") {
		return false
	}
	value, found := world.Value(string(key))
	if !found || strings.Contains(value, "\n") {
		return false
	}
	reply := make([]byte, 0, len(head)+len(value)+1)
	link.Write(append(append(append(reply, head...), value...), '\n'))
	return true
}
