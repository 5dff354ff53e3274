package tree

import (
	"time"

	"mpishim/job"
	"mpishim/launcher/process"
)

// strandedWait is long enough for the agents that did call to see their links close.
const strandedWait = 300 * time.Millisecond

// RunCommand runs a scheduler's command that starts agents. returned is called if it ends before
// the node closes. After that it is ended at once if stranded says that it may never end by itself.
func (n *Node) RunCommand(command job.Command, returned func(*process.Helper), stranded func() bool) (*process.Helper, error) {
	n.Log.Note("starting agents", "command", command.Argv)
	helper, err := n.Processes.StartHelper(command)
	if err != nil {
		return nil, err
	}
	_ = helper.Stdin.Close()
	helper.Overhear(helper.Stdout)
	n.helpers.Go(func() {
		select {
		case <-helper.Done():
			returned(helper)
			<-n.closing
		case <-n.closing:
		}
		if stranded() {
			helper.Finish(strandedWait)
		} else {
			helper.Finish(exitWait)
		}
	})
	return helper, nil
}
