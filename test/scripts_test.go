// Package test tries the real binary as its users do. docs/testing.md says how.
package test

import (
	"testing"

	"mpishim/test/rig"
)

func TestScripts(t *testing.T) {
	rig.New(t).RunScripts(t, "scripts")
}
