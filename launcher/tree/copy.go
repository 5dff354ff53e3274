package tree

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

const (
	// CopyDescriptor holds the copy of our binary that CopyScript has taken in.
	CopyDescriptor = 9
	// CopyPath runs that copy.
	CopyPath = "/proc/self/fd/9"

	// CopyScript is a line of sh that tells its host's architecture, takes a size and a binary from
	// stdin, and then runs "$0" "$@". The file loses its name before the first byte arrives, so nobody
	// can swap it, and the kernel removes it however the job ends. A folder is passed over if others
	// could rename files in it, if it is mounted noexec, or if it has no room.
	CopyScript = `printf '\n%s\000mpishim wants a copy\n' "$(uname -m)"; read -r size || exit; f=` + CopyPath + `; ` +
		`for d in "$TMPDIR" /tmp /dev/shm /var/tmp "$XDG_RUNTIME_DIR" "$HOME"; do ` +
		`case $d in /*) ;; *) continue;; esac; ` +
		`[ -k "$d" ] || [ -O "$d" ] && t=$(mktemp "$d/.mpishim.XXXXXXXX" 2>/dev/null) || continue; ` +
		`exec 9<"$t"; rm -f "$t"; ` +
		`{ [ -O $f ] && [ ! -s $f ] && chmod 700 $f && [ -x $f ] && head -c "$size" /dev/zero >$f; } 2>/dev/null || continue; ` +
		`head -c "$size" >$f && [ $(wc -c <$f) = "$size" ] && exec "$0" "$@"; exit 1; ` +
		`done; echo 'none of TMPDIR, /tmp, /dev/shm, /var/tmp, XDG_RUNTIME_DIR and HOME can hold a program' >&2; exit 1`
	copyMark = "\x00mpishim wants a copy\n"
)

var errForeign = errors.New("that host has another architecture")

// dialWithCopy is the second try, after the installed binary has failed.
func (n *Node) dialWithCopy(branch link.Branch, first error) (*process.Helper, *link.Link, error) {
	asked := false
	ssh, l, err := n.logIn(branch, branch.CopyLine, func(ssh *process.Helper) (*link.Link, string, error) {
		said, err := link.SkipTo(ssh.Stdout, copyMark)
		if err != nil {
			return nil, said, err
		}
		asked = true
		machine := said[strings.LastIndexByte(said, '\n')+1:]
		n.Log.Note("sending our binary", "to", branch.Targets[0].Name, "architecture", machine, "after", first.Error())
		if err := sendBinary(ssh.Stdin, branch.Self, machine); err != nil {
			return nil, "", err
		}
		return link.OverChild(ssh.Stdout, ssh.Stdin)
	})
	switch {
	case err == nil || errors.Is(err, errForeign):
		return ssh, l, err
	case !asked:
		return nil, nil, first
	}
	return nil, nil, fmt.Errorf("%w\nnor could a copy be sent: %w", first, err)
}

func sendBinary(to io.Writer, self, machine string) error {
	binary, err := openBinary(self, machine)
	if err != nil {
		return err
	}
	defer func() { _ = binary.Close() }()
	info, err := binary.Stat()
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintln(to, info.Size()); err != nil {
		return err
	}
	_, err = io.CopyN(to, binary, info.Size())
	return err
}

// openBinary prefers the running binary to the file at its path, which may be gone or another version by now.
func openBinary(self, machine string) (*os.File, error) {
	if machine == ownMachine() {
		return os.Open("/proc/self/exe")
	}
	if strings.Contains(machine, "/") {
		return nil, fmt.Errorf("uname -m printed %q", machine)
	}
	stem := Stem(self)
	binary, err := os.Open(stem + "." + machine)
	if err != nil && stem != self {
		binary, err = os.Open(stem)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; put a build for it beside this one, as %s.%s", errForeign, stem, machine)
	}
	return binary, nil
}

// Stem returns our binary's path without the architecture that a sibling has at the end of its name.
func Stem(self string) string { return strings.TrimSuffix(self, "."+ownMachine()) }

func ownMachine() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // it fails only for a bad pointer
	return unix.ByteSliceToString(name.Machine[:])
}
