package job_test

import (
	"fmt"
	"io"
	"testing"

	"mpishim/job"
)

func TestStatusOf(t *testing.T) {
	for err, want := range map[error]int{
		nil:               0,
		io.EOF:            125,
		job.Usagef("bad"): 2,
		fmt.Errorf("on n1: %w", job.Faultf(job.StatusNotFound, "no program")): 127,
	} {
		if got := job.StatusOf(err); got != want {
			t.Errorf("StatusOf(%v) = %d, want %d", err, got, want)
		}
	}
}
