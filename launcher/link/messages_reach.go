package link

import "mpishim/job"

func reachBodies() []any {
	return []any{Call{}, Redirect{}, Branch{}, Greeting{}, Unreached{}, ping(false)}
}

// Call opens a link from an agent that a scheduler started.
type Call struct {
	// Name is the host that the agent takes itself for.
	Name string
	// Addresses says where it takes calls of other agents.
	Addresses []string
	// Direct says that it could not reach the parent that it was given.
	Direct bool
}

// Redirect tells a caller its host number, in the message, and its parent.
type Redirect struct{ Addresses []string }

// A Target is a host to reach.
type Target struct {
	Host       int
	Name, User string
	Port       int
}

// Branch asks an agent to start agents on other hosts.
type Branch struct {
	// Shell is ssh with its options, and Line is what the remote login shell gets.
	Shell   []string
	Line    string
	Targets []Target
	// CopyLine, unless empty, is for a host where Line fails: it runs a copy of the binary Self that we send.
	CopyLine, Self string
	// ListenLine is for a Shell that passes on no stdin: it starts an agent that we call. Deaf says that Shell is one.
	ListenLine string
	Deaf       bool
}

// Greeting reports a host's survey. Its Facts are left out on a link that has already carried equal ones.
type Greeting = job.Survey

// Unreached says that the first of Branch's targets could not be started, nor therefore the rest.
type Unreached struct {
	Branch Branch
	Text   string
	// Foreign says that the host is of an architecture for which the sender has no binary.
	Foreign bool
}

type ping bool
