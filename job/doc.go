// Package job holds the plain values that the stages of a launch pass on.
// It imports no other package of this module.
package job
