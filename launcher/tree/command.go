package tree

import (
	"time"

	"mpishim/job"
	"mpishim/launcher/process"
)

// RunCommand runs a scheduler's command that starts agents. returned is called if it ends before
// the node closes. After that it gets as long as patience says to end by itself.
func (n *Node) RunCommand(command job.Command, returned func(*process.Helper), patience func() time.Duration) (*process.Helper, error) {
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
		helper.Finish(patience())
	})
	return helper, nil
}
