// Package pmi2 is the server's side of the PMI-2 wire protocol. The line that opens a connection is PMI-1's,
// and is served there.
//
// After the line cmd=init pmi_version=2 and its reply, a message is its length in six characters and then
// key=value; pairs, with ; doubled in values. The reply to cmd=X is cmd=X-response;rc=0; and echoes thrid.
//
// Request → Fields → Reply's fields:
//
//   - fullinit → srcid on the port → rank, size, appnum; spawner-jobid in a child
//   - job-getid → (nothing) → jobid
//   - kvs-put, info-putnodeattr → key, value → (nothing)
//   - kvs-get, info-getnodeattr, info-getjobattr → key; jobid; wait → found, value
//   - kvs-fence, finalize → (nothing) → (nothing)
//   - ring → ring-left, ring-right → The neighbours' values, and the rank as ring-count
//   - name-publish, name-lookup, name-unpublish → name, port → value and port
//   - spawn → ppkeyN, ppvalN; for each program subcmd, maxprocs, argvN, infokeyN, infovalN → jobid
//   - job-connect, job-disconnect → jobid → (nothing)
//   - abort → msg, from which MPI_Abort's code is read → No reply
package pmi2
