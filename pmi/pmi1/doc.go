// Package pmi1 is the server's side of the PMI-1 wire protocol.
//
// A message is one line of key=value words. Nothing is quoted: a value runs to the end of the line or to the
// command's next field. A failure is rc=1 msg=REASON.
//
// Request, after cmd= → Reply, after cmd=:
//
//   - initack pmiid=ID (on the port) → initack, then set size=, set rank=, set debug=
//   - init pmi_version=1 pmi_subversion=1 → response_to_init rc=0 pmi_version=1 pmi_subversion=1; MPICH 5 is
//     told 2
//   - get_maxes → maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024
//   - get_appnum, get_universe_size, get_my_kvsname → appnum, universe_size, my_kvsname
//   - put kvsname= key= value= → put_result
//   - get kvsname= key= → get_result rc=0 value=; it never waits
//   - barrier_in → barrier_out
//   - barrier_in group=RANKS:TAG, with WORLD, NODE or a list (1.2; not tried with a real client) → barrier_out
//     tag=TAG
//   - publish_name service= port=, lookup_name, unpublish_name → publish_result, lookup_result port=,
//     unpublish_result
//   - abort exitcode= → None
//   - finalize → finalize_ack
//
// A spawn is a block for each program, from mcmd=spawn to endcmd, with one field a line: nprocs, execname,
// totspawns, argN, preput_key_N, preput_val_N, info_key_N, info_val_N. One spawn_result answers them all.
//
// The key PMI_process_mapping says who shares a host, as (vector,(FIRST HOST,HOSTS,RANKS EACH),...). When it is
// longer than 960 bytes:
//
// Program → Gets:
//
//   - Linked to Intel MPI 2021 or later → segments=N, with the pieces in PMI_process_mapping-seg-I/N
//   - Linked to MPICH or MVAPICH → One period of it, if that fits. They repeat it; Intel MPI does not
//   - Any other → No key. The library then compares host names, which takes longer
package pmi1
