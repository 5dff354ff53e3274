package mpi

import (
	"strings"

	"mpishim/job"
)

// Open MPI connects two groups by names. The server's root publishes PORT:accept and each client's
// PORT:connect, and each then waits for the other's.

// RequestFor returns the key by which a client asks, given that by which a server answers.
func RequestFor(key string) (request string, isAnswer bool) {
	port, isAnswer := strings.CutSuffix(key, ":accept")
	return port + ":connect", isAnswer
}

// ParentPort returns the port at which spawned ranks with these variables find their parents, or "".
func ParentPort(env job.Env) string { return env.Get("OMPI_PARENT_PORT") }
