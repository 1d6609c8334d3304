package ledger

const (
	floorBytes = 48 << 20
	floorPiece = 1 << 20
)

// heapFloor returns bytes that count towards the heap and are never touched, so that they take no memory. The live
// heap is a few megabytes, and without them the collector would run every few tasks.
//
// They come in pieces, since Go clears the whole of an allocation that begins on a page that was used before.
func heapFloor() (pieces [][]byte) {
	for range floorBytes / floorPiece {
		pieces = append(pieces, make([]byte, floorPiece))
	}
	return pieces
}
