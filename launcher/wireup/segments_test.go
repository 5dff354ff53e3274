package wireup

import "testing"

// The numbers are from the names of files that Open MPI 4.1 and 5.0 made.
func TestOpenMPIJobIDs(t *testing.T) {
	if four, _ := openMPIJobIDs("mpishim-ebdb809128a9@14061"); four != 0xa1745d75 {
		t.Errorf("Open MPI 4's is %x", four)
	}
	if _, five := openMPIJobIDs("mpishim-be1d4e012774@15463"); five != 0xda433c67 {
		t.Errorf("Open MPI 5's is %x", five)
	}
}
