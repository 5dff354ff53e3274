package claim

import (
	"fmt"
	"hash/fnv"
	"os"
	"sort"

	"golang.org/x/sys/unix"

	"mpishim/slots"
)

// Launches with no pool tell each other their slots by locks on bytes of a folder, which the kernel
// drops when a process ends, and which nobody can be kept waiting by: a folder takes only shared locks.
//
// A byte's offset is the allocation's digest, then a layer, then the number of a slot or GPU. The
// first launch to have a slot locks it in layer 0, and one that has to share it in the next.
const (
	lockedFolder = "/dev"

	digestBits, layerBits, unitBits = 22, 12, 28
	// The GPUs follow all slots, at fixed places, since launches may see different numbers of them.
	firstGPU, gpusOnHost = 1 << (unitBits - 1), 128
)

// slotLocks is one launch's part in the sharing of an allocation.
type slotLocks struct {
	capacities []slots.Capacity
	// firstSlot has the number of each host's, and then the count of all.
	firstSlot []int
	folder    int
	base      int64
	// taken holds the offsets from base that others have locked.
	taken map[int]bool
}

// TakeSlots claims what choose takes from a ledger of the allocation with that name. alone says
// that no other launch has any of it. If claims cannot be made, every launch is alone.
func TakeSlots(allocation string, capacities []slots.Capacity, choose func(ledger *slots.Ledger, alone bool) slots.Grant) (release func()) {
	s := &slotLocks{capacities: capacities, firstSlot: []int{0}, taken: map[int]bool{}}
	digest := fnv.New32a()
	_, _ = fmt.Fprint(digest, os.Getuid(), allocation)
	for host, has := range capacities {
		s.firstSlot = append(s.firstSlot, s.firstSlot[host]+has.Slots)
	}
	s.base = int64(digest.Sum32()%(1<<digestBits)) << (layerBits + unitBits)
	s.folder, _ = unix.Open(lockedFolder, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	defer awaitOthers("slots")()
	ledger := slots.NewLedger(capacities)
	s.find(0, 1<<(layerBits+unitBits))
	for offset := range s.taken {
		if share, ok := s.shareAt(offset % (1 << unitBits)); ok {
			ledger.Hold(share)
		}
	}
	for _, share := range choose(ledger, len(s.taken) == 0) {
		s.claim(s.firstSlot[share.Host], share.Slots)
		s.claim(firstGPU+share.Host*gpusOnHost, share.GPUs)
	}
	return func() { _ = unix.Close(s.folder) }
}

// find notes the locks between two offsets. The kernel tells of one at a time, in no order.
func (s *slotLocks) find(from, to int) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: s.base + int64(from), Len: int64(to - from)}
	if from >= to || unix.FcntlFlock(uintptr(s.folder), unix.F_OFD_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK {
		return
	}
	if lock.Len == 0 || lock.Len > int64(max(s.firstSlot[len(s.capacities)], gpusOnHost*len(s.capacities))) {
		return // it is no claim
	}
	first, end := max(from, int(lock.Start-s.base)), min(to, int(lock.Start+lock.Len-s.base))
	for offset := first; offset < end; offset++ {
		s.taken[offset] = true
	}
	s.find(from, first)
	s.find(end, to)
}

func (s *slotLocks) shareAt(unit int) (share slots.Share, ok bool) {
	if unit >= firstGPU {
		share.Host, share.GPUs = (unit-firstGPU)/gpusOnHost, []int{(unit - firstGPU) % gpusOnHost}
	} else {
		share.Host = sort.SearchInts(s.firstSlot, unit+1) - 1
		share.Slots = []int{unit - s.firstSlot[share.Host]}
	}
	return share, share.Host < len(s.capacities)
}

// claim locks each run of neighbours at once.
func (s *slotLocks) claim(first int, numbers []int) {
	run := unix.Flock_t{Type: unix.F_RDLCK}
	lock := func() {
		if run.Len > 0 {
			_ = unix.FcntlFlock(uintptr(s.folder), unix.F_OFD_SETLK, &run) // others then take it for free
		}
	}
	for _, number := range numbers {
		offset := first + number
		for s.taken[offset] {
			offset += 1 << unitBits
		}
		if s.taken[offset] = true; s.base+int64(offset) != run.Start+run.Len {
			lock()
			run.Start, run.Len = s.base+int64(offset), 0
		}
		run.Len++
	}
	lock()
}
