package commands

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"mpishim/job"
	"mpishim/launcher/claim"
	"mpishim/launcher/link"
	"mpishim/launcher/owner"
	"mpishim/launcher/pool"
	"mpishim/plan"
	"mpishim/slots"
)

// poolVariable leads a launch to the pool that it runs in: "SOCKET BUILD HOST JOB".
const poolVariable = "MPISHIM_POOL"

// poolScope is the part of that which a launch must share. Batch jobs and logins inherit the variable too.
func (a *app) poolScope(allocation job.Allocation) string {
	return fmt.Sprint(link.ThisBuild(), " ", a.sys.Hostname, " ", allocation.JobID)
}

// takePoolVariable keeps it from the ranks, so that a launch within a rank never waits for its parent's slots.
func (a *app) takePoolVariable() (value string) {
	if value = a.sys.Env.Get(poolVariable); value != "" {
		a.sys.Env = a.sys.Env.Without(job.Names{poolVariable})
	}
	return value
}

// heldSlots is a launch's place among the others of its allocation.
type heldSlots struct {
	// poolVariable is its value, and pool is nil unless that pool serves the launch.
	poolVariable string
	pool         *pool.Client
	claims       func()
}

func (h *heldSlots) release(status int) {
	if h.pool != nil {
		h.pool.Close(status)
	}
	if h.claims != nil {
		h.claims()
	}
}

// draftAmongOthers drafts a launch in the slots that are free. In a pool it waits for them.
func (a *app) draftAmongOthers(command *plan.Command, resources plan.Resources, held *heldSlots) (*plan.Draft, error) {
	if command.NamesDescriptor() {
		return plan.NewDraft(command, resources)
	}
	socket, scope, _ := strings.Cut(held.poolVariable, " ")
	if socket != "" && scope == a.poolScope(resources.Allocation) && resources.Allocation.Task == nil && command.Request.Reach.Wrap == nil {
		conn, err := owner.Dial(socket)
		if errors.Is(err, owner.ErrStranger) {
			return nil, fmt.Errorf("cannot use the pool that %s names: %w; unset that variable", poolVariable, err)
		} else if err != nil {
			return nil, pool.ErrEnded
		}
		if held.pool, err = pool.NewClient(conn); err != nil {
			return nil, err
		}
		if draft, err := awaitTurn(command, resources, held.pool); draft != nil || err != nil {
			return draft, err
		}
		held.release(0)
		held.pool = nil
	}
	draft, err := plan.NewDraft(command, resources)
	if err == nil {
		held.claims = claimSlots(draft)
	}
	return draft, err
}

// awaitTurn returns nothing for a launch that names hosts which the pool lacks.
func awaitTurn(command *plan.Command, resources plan.Resources, client *pool.Client) (*plan.Draft, error) {
	for {
		draft, err := plan.NewDraftInPool(command, resources, client.Welcome)
		if errors.Is(err, job.ErrOutside) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		demand, err := draft.Demand()
		if err != nil {
			return nil, err
		}
		var grant slots.Grant
		if command.Request.Action.IsDryRun() {
			if grant = client.Preview(demand); len(grant) == 0 {
				grant = slots.NewLedger(client.Capacities).Force(demand)
				draft.Allocation.Warnings = []string{"the launch would wait for the pool's slots; it is shown as on an empty pool"}
			}
		} else if grant, err = client.Await(demand); err != nil {
			return nil, err
		}
		if len(grant) > 0 {
			draft.Confine(grant)
			draft.Extend = client.Extend
			return draft, nil
		}
	}
}

// claimSlots never waits, and leaves a launch that is alone as it is.
func claimSlots(draft *plan.Draft) (release func()) {
	name, capacities := draft.SharedAllocation()
	if name == "" {
		return nil
	}
	demand, err := draft.Demand()
	if err != nil {
		return nil // the hosts' own surveys decide
	}
	network, _ := os.Readlink("/proc/self/ns/net") // containers on one machine are other hosts
	return claim.TakeSlots(name+network, capacities, func(ledger *slots.Ledger, alone bool) slots.Grant {
		if alone {
			demand.Freedom = slots.TheseHosts
			return ledger.Force(demand)
		}
		grant := ledger.Force(demand)
		draft.Confine(grant)
		return grant
	})
}
