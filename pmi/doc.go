// Package pmi is the store, fence and name service behind the PMI-1, PMI-2 and PMIx protocols. It does
// no I/O, starts no goroutine and is not safe for concurrent use.
//
// Each host has a Host, which answers its own ranks from what it holds. What needs other hosts goes
// Up to the launcher's one Hub and comes Down again:
//
//	rank ⇄ codec ⇄ Host ──Up──▶ Hub ──Down──▶ Host ⇄ codec ⇄ rank
//
// The way between a Host and the Hub must keep messages in order. Each codec describes its wire format.
package pmi
