// Package real runs jobs under the real Grid Engine, OAR and Flux. docs/testing.md says how.
package real

import (
	"flag"
	"path/filepath"
	"testing"

	"mpishim/test/rig"
)

var (
	wanted = flag.Bool("real", false, "start the real schedulers, as `make test-schedulers` does")
	flux   = flag.String("flux", "", "the prefix of an installed flux-core")
)

func TestSchedulers(t *testing.T) {
	if !*wanted {
		t.Skip("make test-schedulers runs the real Grid Engine, OAR and Flux")
	}
	r := rig.New(t)
	path := r.Sandbox(t).Env.Get("PATH")
	kinds := []string{"sge", "oar"}
	if *flux != "" {
		kinds, path = append(kinds, "flux"), path+":"+filepath.Join(*flux, "bin")
	} else {
		t.Log("Flux is left out: name an installed flux-core with FLUX=PREFIX")
	}
	r.Env = r.Env.With("PATH=" + path)
	r.RunMatching(t, "scripts", "all/*", kinds...)
	r.RunMatching(t, "scripts", "sge/*")
	if *flux != "" {
		r.RunMatching(t, "scripts", "flux/*")
	}
}
