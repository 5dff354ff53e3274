package slots

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func anywhere(ranks int) Demand { return Demand{Blocks: []Block{{0, ranks}}, SlotsPerRank: 1} }

func (d Demand) with(change func(*Demand)) Demand {
	change(&d)
	return d
}

func blocks(freedom Freedom, ranks ...int) Demand {
	d := Demand{Freedom: freedom, SlotsPerRank: 1}
	for host, count := range ranks {
		d.Blocks = append(d.Blocks, Block{host, count})
	}
	return d
}

func threeHosts() *Ledger { return NewLedger(slices.Repeat([]Capacity{{Slots: 4, GPUs: 2}}, 3)) }

func TestWhereTheLastLaunchGoes(t *testing.T) {
	threads := func(d *Demand) { d.SlotsPerRank = 2 }
	gpus := func(d *Demand) { d.GPUsPerRank = 1 }
	for name, c := range map[string]struct {
		launches []Demand
		want     string
	}{
		"beside the first":                      {[]Demand{anywhere(2), anywhere(2)}, "[{{0 2} [2 3] []}]"},
		"whole on one host, not split":          {[]Demand{anywhere(3), anywhere(2)}, "[{{1 2} [0 1] []}]"},
		"on the emptiest hosts if it must span": {[]Demand{anywhere(3), anywhere(6)}, "[{{1 4} [0 1 2 3] []} {{2 2} [0 1] []}]"},
		"blocks keep their order":               {[]Demand{anywhere(3), blocks(AnyHosts, 1, 2)}, "[{{0 1} [3] []} {{1 2} [0 1] []}]"},
		"a named host is overfilled":            {[]Demand{anywhere(3), blocks(TheseHosts, 2)}, "[{{0 2} [0 3] []}]"},
		"threads take slots":                    {[]Demand{anywhere(3).with(threads)}, "[{{0 2} [0 1 2 3] []} {{1 1} [0 1] []}]"},
		"too many threads take whole hosts":     {[]Demand{blocks(Anywhere, 4, 3).with(threads)}, "[{{0 4} [0 1 2 3] []} {{1 3} [0 1 2 3] []}]"},
		"GPUs run out before slots":             {[]Demand{anywhere(2).with(gpus), anywhere(1).with(gpus)}, "[{{1 1} [0] [0]}]"},
		"not on a host that it avoids":          {[]Demand{anywhere(1).with(func(d *Demand) { d.Avoid = []int{0} })}, "[{{1 1} [0] []}]"},
		"free slots first":                      {[]Demand{anywhere(4), anywhere(3), anywhere(3), anywhere(3)}, "[{{1 2} [0 3] []} {{2 1} [3] []}]"},
		"then the least loaded host":            {[]Demand{anywhere(4), anywhere(4), anywhere(4), anywhere(2), anywhere(2)}, "[{{1 2} [0 1] []}]"},
		"as if alone when it can never fit":     {[]Demand{blocks(Anywhere, 5, 4, 4)}, "[{{0 5} [0 0 1 2 3] []} {{1 4} [0 1 2 3] []} {{2 4} [0 1 2 3] []}]"},
	} {
		ledger := threeHosts()
		var last Grant
		for _, demand := range c.launches {
			last = ledger.Force(demand)
		}
		if got := fmt.Sprint(last); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestSmallLaunchesPassALargeOneButDoNotStarveIt(t *testing.T) {
	q := Queue[int]{Ledger: threeHosts()}
	running := []Grant{q.Take(anywhere(1))}
	q.Add(0, anywhere(12))
	for small := 1; small < 100; small++ {
		q.Add(small, anywhere(1))
		admitted := q.Advance()
		q.Release(running[0][0]) // the last small one ends only when the next could have started
		if admitted = append(admitted, q.Advance()...); admitted[0].Launch == 0 {
			if small != 13 {
				t.Errorf("%d launches passed, want 12", small-1)
			}
			return
		}
		running = []Grant{admitted[0].Grant}
	}
	t.Error("the large launch never started")
}

func TestALostHostEndsOnlyHopelessWaits(t *testing.T) {
	q := Queue[string]{Ledger: threeHosts()}
	all := q.Take(anywhere(12))
	q.Add("large", anywhere(9))
	q.Add("small", anywhere(8))
	q.Add("named", blocks(TheseHosts, 1, 1))
	q.Lose(1)
	if unfit := q.RemoveUnfit(); !slices.Equal(unfit, []string{"large", "named"}) {
		t.Errorf("unfit: %v", unfit)
	}
	for _, share := range all {
		q.Release(share)
	}
	if got := fmt.Sprint(q.Advance()); got != "[{small [{{0 4} [0 1 2 3] []} {{2 4} [0 1 2 3] []}]}]" {
		t.Errorf("admitted: %s", got)
	}
}

// Every launch that can fit gets its ranks, no two have a slot or a GPU at once, and all is free in the end.
func TestAnyOrderOfLaunches(t *testing.T) {
	for seed := range uint64(300) {
		c := campaign{dice: rand.New(rand.NewPCG(seed, 0))}
		for range 1 + c.dice.IntN(5) {
			c.capacities = append(c.capacities, Capacity{Slots: 1 + c.dice.IntN(6), GPUs: 1 + c.dice.IntN(3)})
		}
		if err := c.run(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

type campaign struct {
	Queue[int]
	dice       *rand.Rand
	capacities []Capacity
	demands    []Demand
	running    []Grant
}

func (c *campaign) run() error {
	const launches = 40
	c.Ledger = NewLedger(c.capacities)
	for started := 0; len(c.demands) < launches || len(c.running) > 0; {
		if len(c.demands) == launches || len(c.running) > 0 && c.dice.IntN(2) == 0 {
			c.endOne()
		} else if demand := c.drawDemand(); c.Add(len(c.demands)-1, demand) != nil {
			return fmt.Errorf("%+v was taken never to fit", demand)
		}
		for _, admitted := range c.Advance() {
			if got := ranksOf(admitted.Grant); got != c.demands[admitted.Launch].Ranks() {
				return fmt.Errorf("%d ranks for %+v", got, c.demands[admitted.Launch])
			}
			c.running, started = append(c.running, admitted.Grant), started+1
		}
		if shared := sharedUnit(c.running); shared != "" || len(c.running) == 0 && started < len(c.demands) {
			return fmt.Errorf("%d of %d started; held twice: %q", started, len(c.demands), shared)
		}
	}
	if used, _ := c.Fullness(); used != 0 {
		return fmt.Errorf("%d slots are still held", used)
	}
	return nil
}

func (c *campaign) drawDemand() Demand {
	demand := Demand{Freedom: Freedom(c.dice.IntN(3)), SlotsPerRank: 1 + c.dice.IntN(3), GPUsPerRank: c.dice.IntN(2)}
	for _, host := range c.dice.Perm(len(c.capacities))[:1+c.dice.IntN(len(c.capacities))] {
		demand.Blocks = append(demand.Blocks, Block{host, 1 + c.dice.IntN(c.capacities[host].Slots)})
	}
	c.demands = append(c.demands, demand)
	return demand
}

func (c *campaign) endOne() {
	ending := c.dice.IntN(len(c.running))
	for _, share := range c.running[ending] {
		c.Release(share)
	}
	c.running = slices.Delete(c.running, ending, ending+1)
}

func ranksOf(grant Grant) (ranks int) {
	for _, share := range grant {
		ranks += share.Ranks
	}
	return ranks
}

func sharedUnit(grants []Grant) string {
	held := map[string]bool{}
	for _, share := range slices.Concat(grants...) {
		for kind, numbers := range map[string][]int{"slot": share.Slots, "GPU": share.GPUs} {
			for _, number := range numbers {
				unit := fmt.Sprint(kind, number, " of host ", share.Host)
				if held[unit] {
					return unit
				}
				held[unit] = true
			}
		}
	}
	return ""
}
