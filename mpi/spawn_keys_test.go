package mpi

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualNamesEverySpawnKey(t *testing.T) {
	page, err := os.ReadFile("../docs/spawn.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range SpawnKeys() {
		if !strings.Contains(string(page), "`"+key.Name+"`") {
			t.Errorf("docs/spawn.md lacks %s", key.Name)
		}
	}
}
