package job

import "time"

// A Command is a program to run, with no shell involved.
type Command struct {
	Argv    []string
	Env     Env // the whole environment
	Dir     string
	Stdin   []byte
	Timeout time.Duration // for a query of ours; 0 means 10 seconds
}
