package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// A node is a TOML value that remembers its place, so that a mistake of meaning has a line too.
type node struct {
	key    string
	offset int
	kind   unstable.Kind
	text   string
	// items holds an array's values, or a table's entries in the order written.
	items []*node
}

// A mistake is an error at a byte of a rule file.
type mistake struct {
	offset int
	text   string
}

func (m *mistake) Error() string { return m.text }

func (n *node) mistakef(format string, args ...any) error {
	return &mistake{n.offset, fmt.Sprintf(format, args...)}
}

// locate puts the file's name and the line before an error from reading text.
func locate(file, text string, err error) error {
	if m, ok := errors.AsType[*mistake](err); ok {
		return fmt.Errorf("%s:%d: %w", file, lineAt(text, m.offset), err)
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf("%s:%d: %s", file, line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return fmt.Errorf("%s: %w", file, err)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// parseDocument builds the tree of a document that is known to be valid TOML.
func parseDocument(text string) (*node, error) {
	root := &node{kind: unstable.Table}
	table := root
	var parser unstable.Parser
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.Table:
			table = root.descend(expression)
		case unstable.ArrayTable:
			list := root.descend(expression)
			table = &node{key: list.key, offset: list.offset, kind: unstable.Table}
			list.kind, list.items = unstable.Array, append(list.items, table)
		default:
			table.descend(expression).assign(expression.Value())
		}
	}
	return root, parser.Error()
}

// descend follows the dotted key of an expression, making the tables on the way.
func (n *node) descend(expression *unstable.Node) *node {
	for keys := expression.Key(); keys.Next(); {
		if n.kind == unstable.Array && len(n.items) > 0 {
			n = n.items[len(n.items)-1]
		}
		child := n.get(string(keys.Node().Data))
		if child == nil {
			child = &node{key: string(keys.Node().Data), kind: unstable.Table}
			n.items = append(n.items, child)
		}
		child.offset, n = int(keys.Node().Raw.Offset), child
	}
	return n
}

func (n *node) assign(value *unstable.Node) {
	switch n.kind = value.Kind; n.kind {
	case unstable.InlineTable:
		n.kind = unstable.Table
		for entries := value.Children(); entries.Next(); {
			n.descend(entries.Node()).assign(entries.Node().Value())
		}
	case unstable.Array:
		for values := value.Children(); values.Next(); {
			item := &node{key: n.key, offset: max(n.offset, int(values.Node().Raw.Offset))}
			item.assign(values.Node())
			n.items = append(n.items, item)
		}
	default:
		n.text = string(value.Data)
	}
}

// get returns a table's entry, or nil. Like the methods below, it may be called on nil.
func (n *node) get(key string) *node {
	if i := slices.IndexFunc(n.entries(), func(item *node) bool { return item.key == key }); i >= 0 {
		return n.items[i]
	}
	return nil
}

func (n *node) entries() []*node {
	if n == nil || n.kind != unstable.Table {
		return nil
	}
	return n.items
}

// values lets one value stand for a list of one.
func (n *node) values() []*node {
	switch {
	case n == nil:
		return nil
	case n.kind == unstable.Array:
		return n.items
	}
	return []*node{n}
}

func (n *node) texts() []string {
	var texts []string
	for _, value := range n.values() {
		texts = append(texts, value.text)
	}
	return texts
}

func (n *node) has(text string) bool {
	return slices.ContainsFunc(n.values(), func(value *node) bool { return value.text == text })
}

func (n *node) value() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) isTrue() bool { return n.value() == "true" }
