package commands

import (
	"os"
	"path"

	"github.com/urfave/cli/v2"

	"mpishim/job"
)

// linksFolder holds mpirun and mpiexec, below an installation's prefix. No vendor installs anything there.
const linksFolder = "libexec/" + ownName

func (a *app) moduleCommand(c *cli.Context) error {
	if c.Bool("tcl") == c.Bool("lua") || c.Args().Present() {
		return job.Usagef("module needs either --tcl, for Environment Modules, or --lua, for Lmod")
	}
	prefix, links, err := a.installation(c.String("prefix"))
	if err != nil {
		return err
	}
	return a.Module(prefix, links, c.Bool("tcl"))
}

// installation returns the prefix of this binary and the folder of its links, unless a prefix is named.
func (a *app) installation(named string) (prefix, links string, err error) {
	if named != "" {
		prefix = path.Clean(a.sys.Abs(named))
		return prefix, path.Join(prefix, linksFolder), nil
	}
	self, err := a.sys.Stat(a.self)
	if err != nil {
		return "", "", err
	}
	bin := path.Dir(a.self)
	prefix = path.Dir(bin)
	for _, links := range []string{path.Join(prefix, linksFolder), bin} {
		if mpirun, err := a.sys.Stat(links + "/mpirun"); err == nil && os.SameFile(mpirun, self) {
			return prefix, links, nil
		}
	}
	return "", "", job.Usagef("no mpirun in %s or %s leads to %s; install with \"make install\", or link mpirun and mpiexec to it there",
		path.Join(prefix, linksFolder), bin, a.self)
}
