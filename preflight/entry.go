//go:build amd64 || arm64 || ppc64le

package preflight

// entry calls check, and then jumps to the runtime's own entry point with the stack as the kernel left it.
func entry() //nolint:unused // the linker uses it

// Only the assembly of entry calls check, which the linter cannot see.
var _ = check
