// Package job holds the plain values that the stages of a launch pass on.
// Of this module it imports only sets and host lists.
package job
