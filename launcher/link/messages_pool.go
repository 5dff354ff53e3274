package link

import (
	"syscall"

	"mpishim/job"
	"mpishim/slots"
)

// These travel between a shared pool and an mpirun that uses it.
//
//	mpirun                              pool
//	                              ◀──   Welcome     again if its Demand has become hopeless
//	slots.Demand, or Preview      ──▶
//	                              ◀──   slots.Grant when its turn has come
//	Open                          ──▶
//	Join                          ──▶               again for a spawn
//	                              ◀──   Joined      after the hosts' Greetings
//	a job's messages              ◀─▶
//	Extend                        ──▶               before and after a spawn is laid out
//	                              ◀──   Held
//	                              ◀──   Cancelled   at any time
//	Finished, close               ──▶               without Finished, it has failed
func poolBodies() []any {
	return []any{Welcome{}, slots.Demand{}, Preview{}, slots.Grant(nil), Join(nil), Joined{}, Extend(nil), Held(nil), Cancelled(0), Finished(0)}
}

// Welcome describes a pool.
type Welcome struct {
	// Allocation has one share for each host, with no slots if it has been lost.
	Allocation job.Allocation
	Capacities []slots.Capacity
	// Facts holds the surveys that differ, and FactsOf the index of each host's.
	Facts   []*job.Facts
	FactsOf []int
}

// Preview asks for the Grant that a Demand would get now, and takes nothing. The answer is empty if it would wait.
type Preview slots.Demand

// Join brings hosts into the job.
type Join []int

// Joined tells why they have not all greeted, if they have not.
type Joined job.Problem

// Extend says how many ranks the job has on each host. It is given the slots that it lacks, free or not.
type Extend []int

// Held counts the slots that other launches have on each host.
type Held []int

// Cancelled says that a signal has ended the pool's command. The launch ends as if it had got that signal.
type Cancelled syscall.Signal

// Finished is the exit status of a launch.
type Finished int
