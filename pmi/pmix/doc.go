// Package pmix is the server's side of the OpenPMIx client protocol, as Open MPI 3 to 5 speak it.
//
// The standard fixes only a C API; these are the bytes of OpenPMIx's v21 and v3 encodings. The tests run its
// clients 4.2.2 and 5.0.8. Numbers are big-endian unless said otherwise.
//
// The handshake is eight ff bytes, the body's length in host order and four zero bytes. Its body holds the
// security mode, a counted credential, the kind of peer (0), the world's name, the rank, the client's version,
// the encoding and the buffer type (1); strings end with NUL. The answer is a bare status and a client index.
//
// Each later message has four 32-bit words (client index, tag, length, zero) and a body. A reply repeats its
// request's tag and may come in any order; tag 0 is an event.
//
// Notation → Bytes:
//
//   - [X] → The count 1, then X
//   - size, int → The code of the true integer type, then that integer
//   - string → The length with its NUL, then the text; blob: a size, then the bytes
//   - proc → A world's name and a rank; fffffffe is the whole world
//   - value → A 16-bit type code (pmi/pmix/types.go), then that type
//   - kval; info → A key and a value; a key, 32 bits of flags and a value
//   - list(X) → [size] and, unless that is 0, the count again and so many X
//
// A request is [command] and its fields; bytes left over are ignored. A reply starts with [status], but for job
// data.
//
// Command → Request → Rest of the reply:
//
//   - 0 job data → (nothing) → [name], the world's [kval]s, pmix.mblob for the hosts, and a pmix.pblob for each
//     rank (above 512 ranks, each local one)
//   - 1 abort → [code] [text] list(proc) → (nothing)
//   - 2 commit → For each scope, [scope] [buffer] → (nothing)
//   - 3 fence, 11 disconnect → list(proc) list(info) → (nothing)
//   - 10 connect → The same → A [blob] of job data for each other world
//   - 4 get → [name] [rank] list(info) [key] → A [blob] of [proc] and all its [kval]s
//   - 5 finalize → (nothing) → (nothing)
//   - 6 publish → [uid] list(info) → (nothing)
//   - 7 lookup, 8 unpublish → [uid] [size], each [key], list(info) → For lookup, list(proc, key, value)
//   - 9 spawn → list(info) list(app) → [name]
//   - 12 notify → [code] [range] list(info) → (nothing)
//   - 13 listen, 14 stop listening → list(code) list(info); the codes → 14 has no reply at all
//   - 16 log → [time] list(info) list(info) → A help text is printed once for the whole job
//   - 18 job control → list(proc) list(info); only files to remove → (nothing)
//   - 24 make a group, 28 unmake it → [name] list(proc) list(info) → For 24: list(proc) from 4.2.4 on, [true]
//     from 6 on, [size context]
//
// What a member brings to a group in pmix.grp.info stays on its host. A get with the group's pmix.grp.ctxid
// fetches it, as keys of the kind pmix.qual.val. Open MPI 6 learns its peers' numbers for a communicator in
// that way.
//
// pmix.mblob lists the ranks of every host. Above 16,384 ranks, a program that is linked to Open MPI gets only
// its own host's, so its error messages may not name a peer's host.
//
// Any other command, or a value of an unknown type, gets status -47, "not supported".
package pmix
