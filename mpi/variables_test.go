package mpi

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mpishim/job"
)

func TestScrubKeepsOnlyTheUsersOwnVariables(t *testing.T) {
	kept := job.Env{"PATH=/bin", "OMPI_MCA_btl=tcp", "OMPI_CC=gcc", "PMIX_MCA_ptl_base_verbose=5", "PMI_DEBUG=1", "PMIX_ROOT=/opt"}
	stale := job.Env{
		"PMI_RANK=5", "PMIX_SERVER_URI41=x", "OMPI_COMM_WORLD_RANK=3", "OMPI_MCA_orte_launch=1", "PMIX_MCA_gds=ds21",
		"I_MPI_HYDRA_UUID=outer", hostnameVariable + "=outer",
	}
	if diff := cmp.Diff(kept, Scrub(slices.Concat(stale, kept))); diff != "" {
		t.Error(diff)
	}
	if own := (job.Env{hostnameVariable + "=mine"}); !slices.Equal(Scrub(own), own) {
		t.Errorf("with no outer launcher, %q is dropped", own)
	}
}

func TestMPICHIsToldItsNetworkOnlyWhereThatCanWork(t *testing.T) {
	const both, newer = "PMI_HOSTNAME=n1-ib " + hostnameVariable + "=n1-ib", "PMI_HOSTNAME=n1-ib"
	addresses := map[string][]netip.Addr{"n1-ib": {netip.MustParseAddr("10.1.0.1")}, "n1": {netip.MustParseAddr("127.0.1.1")}}
	for _, c := range []struct{ flavor, device, named, env, want string }{
		{"mpich@3.3.2", "netmod/ch3", "n1-ib", "", both},
		{"unknown", "", "n1-ib", "", both},
		{"mpich@4.3.2", "netmod/ofi", "n1-ib", "", newer},
		{"mpich@3.3.2", "netmod/ch3", "n1-ib", "MPICH_NETWORK_IFACE=ib0", newer},
		{"mpich@3.3.2", "netmod/ch3", "n1-ib", "HYDRA_HOSTNAME_PROPAGATION=0", newer},
		{"mpich@3.3.2", "netmod/ch3", "ssh-alias", "", ""},
		{"mpich@3.3.2", "netmod/ch3", "localhost", "", ""},
		{"mpich@5.0.2", "netmod/ofi", "127.0.0.1", "", "PMI_HOSTNAME=n1"},
		{"openmpi@5.0.1", "", "n1-ib", "", ""},
	} {
		flavor, _ := Parse(c.flavor)
		flavor.Linked = true
		offer := NewOffer(Site{
			World: &job.World{Flavor: flavor, Programs: []job.Program{{Argv: []string{"app"}}}}, Hosts: 2, NamedAs: c.named, HostName: "n1",
			Programs: []job.Linkage{{Components: []string{c.device}}},
			Folder:   func() string { return "" }, Resolve: func(name string) []netip.Addr { return addresses[name] },
		})
		if got := strings.Join(offer.Environment(Rank{}, strings.Fields(c.env)).Only(job.Names{"PMI_HOSTNAME", hostnameVariable}), " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestOnlyOpenMPIsCodeForALostPeerIsAnEcho(t *testing.T) {
	for flavor, want := range map[job.Flavor]bool{
		{Name: job.FlavorOpenMPI, Linked: true}: true, {Name: job.FlavorMPICH}: true, {Name: job.FlavorMPICH, Linked: true}: false,
	} {
		if MayEchoPeersDeath(flavor, 14) != want || MayEchoPeersDeath(flavor, 0) || MayEchoPeersDeath(flavor, 1) {
			t.Errorf("%+v: want %v, and only for 14", flavor, want)
		}
	}
}
