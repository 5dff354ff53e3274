package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mpishim/internal/hostlist"
	"mpishim/internal/intset"
	"mpishim/launcher/inspect"
	"mpishim/mpi"
)

// A call is a frame that some ranks' stacks share, with all frames outside it.
type call struct {
	text    string
	world   int
	ranks   []int
	hosts   []string
	callees []*call
}

// stackTree draws the stacks from the outermost frame in. Where they part, the fewest ranks come first.
func stackTree(stacks []inspect.Stack) string {
	var root call
	for _, stack := range stacks {
		at := &root
		for _, text := range framesShown(stack) {
			place := slices.IndexFunc(at.callees, func(c *call) bool { return c.text == text && c.world == stack.World })
			if place < 0 {
				place, at.callees = len(at.callees), append(at.callees, &call{text: text, world: stack.World})
			}
			at = at.callees[place]
			at.ranks, at.hosts = append(at.ranks, stack.Ranks...), append(at.hosts, stack.Hosts...)
		}
	}
	var text strings.Builder
	root.draw(&text, "")
	return text.String()
}

// framesShown runs from main to the call of MPI. Inside that, ranks that wait alike are all at different places.
func framesShown(stack inspect.Stack) (shown []string) {
	if stack.Problem != "" {
		return []string{"no stack: " + strings.ReplaceAll(stack.Problem, "\n", ": ")}
	}
	for _, frame := range slices.Backward(stack.Frames) {
		if name := mpi.CallOf(frame.Function); name != "" {
			return append(shown, name)
		}
		switch {
		case strings.HasPrefix(frame.Function, "__libc_start") && frame != stack.Frames[0]:
			shown = nil
		case frame.Source != "":
			shown = append(shown, frame.Function+" at "+frame.Source)
		default:
			shown = append(shown, frame.Function)
		}
	}
	return shown
}

func (c *call) draw(text *strings.Builder, indent string) {
	slices.SortStableFunc(c.callees, func(a, b *call) int {
		return cmp.Or(len(a.ranks)-len(b.ranks), a.world-b.world, slices.Min(a.ranks)-slices.Min(b.ranks))
	})
	for _, callee := range c.callees {
		inner := indent
		if len(callee.ranks) != len(c.ranks) {
			inner += "  "
			fmt.Fprintf(text, "%s%s%s on %s\n", indent, worldLabel(callee.world), shorten(nameRanks(intset.New(callee.ranks...)), 200),
				shorten(hostlist.Fold(callee.hosts), 100))
		}
		text.WriteString(inner + callee.text + "\n")
		callee.draw(text, inner)
	}
}
