// Package placement puts ranks onto hosts, and then onto each host's CPUs and GPUs.
package placement

import (
	"errors"

	"mpishim/job"
)

// Input is all that placement knows before the survey.
type Input struct {
	Request     job.Request
	Allocation  job.Allocation
	Hostname    string
	Env         job.Env
	GPUsPerRank int
}

// Hosts returns every host that the job may use, and the indexes of those that this layout can need.
func Hosts(in Input) (hosts []job.Host, needed []int, err error) {
	return []job.Host{{Name: in.Hostname, Local: true}}, []int{0}, nil
}

// Place lays out the first world. facts has an entry for each host.
func Place(in Input, _ []job.Host, _ []*job.Facts) (job.Placement, error) {
	ranks := make([]job.Rank, max(1, in.Request.Programs[0].Count))
	return job.Placement{Ranks: ranks, Universe: len(ranks)}, nil
}

// Spawn lays out a new world beside the running ranks. The entries of lists are the hosts that each
// of spawn.Programs asks for, as dialect.SpawnHosts reads them.
func Spawn(_ Input, _ []job.Host, _ []*job.Facts, _ []job.Rank, _ job.Spawn, _ []job.HostList) (job.Placement, error) {
	return job.Placement{}, errors.ErrUnsupported
}

// Shift moves one host's ranks off the CPUs in taken, while there are free ones.
func Shift(_ job.Topology, planned []job.IntSet, _ job.IntSet) []job.IntSet { return planned }

// BindingReport is the line that --report-bindings prints for a rank, with its newline.
func BindingReport(_ job.Dialect, _ string, _, _ int, _ job.Topology, cpus job.IntSet) string {
	return cpus.String() + "\n"
}
