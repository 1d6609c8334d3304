package why

import "github.com/tenon-runtime/tenon/shared/protocol"

func ofErasure(e protocol.Event, data protocol.Data) []statement {
	switch d := data.(type) {
	case *protocol.TaskErased:
		return turn(say(Status, "%s had its contents and texts erased: %s", e.Actor, quoted(d.Reason)))
	case *protocol.ErasureFinished:
		return say(Status, "every store and worker has carried out the erasure %s", ref(d.Erasure))
	default:
		return nil
	}
}

// erasureOwed is said of an erasure for which the ledger could not be copied.
func erasureOwed(task protocol.TaskID) string {
	return "that erasure is not carried out, so the texts are still stored; tenon erase " + string(task) + " --dry-run says why"
}
