package pmix

// A dataType is the code of an encoding.
type dataType uint16

const (
	typeUndefined        dataType = 0
	typeBool             dataType = 1
	typeByte             dataType = 2
	typeString           dataType = 3
	typeSize             dataType = 4
	typePID              dataType = 5
	typeInt              dataType = 6
	typeInt8             dataType = 7
	typeInt16            dataType = 8
	typeInt32            dataType = 9
	typeInt64            dataType = 10
	typeUint             dataType = 11
	typeUint8            dataType = 12
	typeUint16           dataType = 13
	typeUint32           dataType = 14
	typeUint64           dataType = 15
	typeFloat            dataType = 16
	typeDouble           dataType = 17
	typeTimeval          dataType = 18
	typeTime             dataType = 19
	typeStatus           dataType = 20
	typeValue            dataType = 21
	typeProc             dataType = 22
	typeInfo             dataType = 24
	typeBlob             dataType = 27
	typePersistence      dataType = 30
	typePointer          dataType = 31
	typeScope            dataType = 32
	typeRange            dataType = 33
	typeCommand          dataType = 34
	typeInfoFlags        dataType = 35
	typeTypeCode         dataType = 36
	typeProcState        dataType = 37
	typeArray            dataType = 39
	typeRank             dataType = 40
	typeCompressedString dataType = 42
	typeAllocation       dataType = 43
	typeChannel          dataType = 45
	typeEnvar            dataType = 46
	typeCompressedBlob   dataType = 59
	typeNamespace        dataType = 60
)

// width returns the length of an integer type, or 0 for any other.
func (t dataType) width() int {
	switch t {
	case typeBool, typeByte, typeInt8, typeUint8, typePersistence, typePointer, typeScope, typeRange,
		typeCommand, typeProcState, typeAllocation:
		return 1
	case typeInt16, typeUint16, typeTypeCode, typeChannel:
		return 2
	case typeInt32, typeUint32, typeStatus, typeInfoFlags, typeRank:
		return 4
	case typeInt64, typeUint64, typeTime:
		return 8
	}
	return 0
}

// A status is the outcome of a request.
type status int32

const (
	statusOK            status = 0
	statusBadCredential status = -12
	statusTimedOut      status = -24
	statusUnreachable   status = -25
	statusBadParameter  status = -27
	statusOutOfResource status = -29
	statusNotFound      status = -46
	statusNotSupported  status = -47
	statusDuplicate     status = -53
	statusNotLaunched   status = -181
)

// A command is the first byte of a request.
type command uint8

const (
	commandJobData        command = 0
	commandAbort          command = 1
	commandCommit         command = 2
	commandFence          command = 3
	commandGet            command = 4
	commandFinalize       command = 5
	commandPublish        command = 6
	commandLookup         command = 7
	commandUnpublish      command = 8
	commandSpawn          command = 9
	commandConnect        command = 10
	commandDisconnect     command = 11
	commandNotify         command = 12
	commandListen         command = 13
	commandUnlisten       command = 14
	commandLog            command = 16
	commandJobControl     command = 18
	commandGroupConstruct command = 24
	commandGroupDestruct  command = 28
)

// The ranks that stand for no one process.
const (
	rankWildcard  = 0xfffffffe
	rankUndefined = 0xffffffff
)

// A proc names a process, or with rankWildcard a whole world.
type proc struct {
	world string
	rank  uint32
}

// A value is one typed datum, with the fields that its type has.
type value struct {
	kind   dataType
	number uint64
	text   string
	procs  []proc // of a proc, or of an array of them
	infos  infos  // of an info, or of an array of them
	// encoded holds all its bytes, from the type code on.
	encoded []byte
}

type info struct {
	key string
	value
}

// infos is a request's list of directives or data.
type infos []info

func (list infos) find(key string) (value, bool) {
	for _, item := range list {
		if item.key == key {
			return item.value, true
		}
	}
	return value{}, false
}

// get returns the zero value for a key that is missing.
func (list infos) get(key string) value {
	found, _ := list.find(key)
	return found
}

// flag reads a boolean directive, which is also true when it is given with no value.
func (list infos) flag(key string) bool {
	v, found := list.find(key)
	return found && (v.kind == typeUndefined || v.number != 0)
}
