// Package rig sets up what tests of the real binary share: the binary itself, MPI programs, clusters and the
// scenario scripts' commands. docs/testing.md introduces it.
//
// A Go test starts with rig.New(t).Sandbox(t), whose methods Need, Load, Build and Run do what the commands
// below do.
//
// A scenario starts in a fresh folder, $WORK, with a bare environment. $BIN holds our mpirun, mpiexec and
// mpishim, and $ROOT is the source tree. No other mpirun is on PATH until load, so programs without MPI get
// Hydra's dialect. Files that begin with #! can be run.
//
// Command → Does:
//
//   - each NAME VALUE... → Runs the whole script once for each value, with $NAME set. Several lines multiply.
//     -short takes the first
//   - need PART... → Skips the script if a part is missing; fails it under CI=true
//   - load LIBRARY → As module load; our mpirun stays first on PATH
//   - allocate OPTION... → Holds a Slurm allocation; later commands run as in salloc's shell
//   - via WAY → Makes on $FROM mpirun -n 4 run on this machine (local), or on two slots each of n1 and n2: by
//     ssh, slurm, or the stand-ins openpbs, torque, pals, lsf and flux
//   - user NAME → Makes later on, allocate and via act as user1 or user2, who gets the script's folders
//   - build [-mpi=LIBRARY] NAME [FLAG...] → Compiles NAME.c, the script's own or from test/programs, to ./NAME,
//     against the loaded library
//   - gobuild PACKAGE FILE [GOARCH=A] → Builds a Go package, such as . or a stand-in, to FILE
//   - mpirun, mpiexec, mpishim, sh, on, cluster, mpis → These programs need no exec before them; ! expects
//     failure
//   - status N COMMAND... → Runs a program and expects that exit status; 1|2 allows either
//   - sorted FILE WANTED → Compares lines in any order. FILE may be stdout; WANTED may hold $VARIABLES
//   - start NAME COMMAND... → Starts a program in the background, writing to NAME.out and NAME.err; sets
//     $NAME_pid
//   - signal SIGNAL NAME → Signals it, as in signal INT job; -job is its process group
//   - finish NAME STATUS → Waits for it, checks its status, and makes its output stdout and stderr
//   - await [-count=N] PATTERN FILE → Waits until the file matches
//   - until COMMAND... → Repeats a program until it succeeds
//   - nothing-left [DURATION] → Fails unless all the script's processes on all hosts end within 20 seconds or
//     that time, but for unfinished starts
//   - limit DURATION → Changes each command's time limit from 90 seconds
//
// Program → Does:
//
//   - on [USER@]HOST COMMAND... → Runs on a host, with the script's environment and folder; here is the machine
//     itself
//   - batch [OPTION...] -- COMMAND... → Submits with sbatch, waits, and passes on output and status
//   - start-scheduler KIND, submit [OPTION...] -- COMMAND..., cancel → Start a real sge, oar or flux on a
//     scratch-system; run a job under $KIND and wait; cancel it
//   - salloc → Slurm's, once the nodes of earlier jobs are free again
//   - mpis vendor LIBRARY ARG... → Runs that library's own mpirun
//   - with-memory SIZE COMMAND... → Runs in a cgroup with that much memory; needs memory-cgroup
//   - cluster cut HOST, cluster mend HOST → Drops a host's packets in silence, with nftables; lets them pass
//     again. Only on scratch hosts, as are the next two
//   - cluster freeze HOST, cluster thaw HOST → Stops all of a host's processes; lets them go on
//   - cluster shell PATH → Changes the login shell
//   - stranger knock, stranger tap → Plays another user at the job's own ports; build it with gobuild
//     ./test/stranger stranger
//
// Part → Is:
//
//   - cluster[:N] → The shared cluster. Leave it as found; jobs are cancelled for you
//   - scratch-cluster[:N] → N new hosts and login, without Slurm, to alter or break. $CLUSTER_DIR/home is their
//     HOME, and $CLUSTER_DIR/banner their ssh banner
//   - scratch-slurm[:N] → The same with Slurm
//   - scratch-system[:N] → The same, with /usr, /etc and the package database in memory, so that packages
//     vanish with the hosts
//   - apptainer → Apptainer, which mpis env apptainer puts on PATH
//   - memory-cgroup → A cgroup for with-memory
//   - mpi:NAME, exec:NAME, file:PATH, root → A library, a system program, a file, root's rights
//   - slow → Nothing, but -short skips the script, as it does those with a cluster
//
// A part is also a condition, as in [mpi:impi], and so is a comparison: [$MPI=ompi4|ompi5], [!$MPI=impi].
package rig
