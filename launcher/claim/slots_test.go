package claim

import (
	"crypto/rand"
	"fmt"
	"testing"

	"mpishim/slots"
)

func TestLaunchesSeeEachOthersSlots(t *testing.T) {
	allocation, capacities := rand.Text(), []slots.Capacity{{Slots: 2, GPUs: 2}, {}, {Slots: 2, GPUs: 2}}
	launch := func(allocation string, ranks int, want string) (release func()) {
		t.Helper()
		release = TakeSlots(allocation, capacities, func(ledger *slots.Ledger, alone bool) slots.Grant {
			grant := ledger.Force(slots.Demand{Blocks: []slots.Block{{Ranks: ranks}}, SlotsPerRank: 1, GPUsPerRank: 1})
			if got := fmt.Sprint(alone, grant); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			return grant
		})
		return release
	}
	first := launch(allocation, 1, "true [{{0 1} [0] [0]}]")
	defer launch(allocation+"another", 1, "true [{{0 1} [0] [0]}]")()
	defer launch(allocation, 2, "false [{{2 2} [0 1] [0 1]}]")()
	defer launch(allocation, 1, "false [{{0 1} [1] [1]}]")()
	defer launch(allocation, 1, "false [{{0 1} [0] [0]}]")()
	defer launch(allocation, 2, "false [{{2 2} [0 1] [0 1]}]")()
	first()
	defer launch(allocation, 2, "false [{{0 2} [0 1] [0 1]}]")()
}
