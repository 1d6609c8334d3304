package stack

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"golang.org/x/mod/semver"
)

// build tells one binary from another, and which is the newer.
type build struct {
	// ID is the same for copies of one binary.
	ID      string    `json:"id"`
	Version string    `json:"version"`
	Made    time.Time `json:"made"`
}

// thisBuild returns a build that is newer than none if the binary cannot be read.
func thisBuild() build {
	path := "/proc/self/exe" // which outlasts the file's name
	if runtime.GOOS != "linux" {
		path, _ = os.Executable()
	}
	f, err := os.Open(path)
	if err != nil {
		return build{}
	}
	defer f.Close()
	// The linker puts its build id, a hash of all the inputs, in the first pages.
	head := sha256.New()
	_, _ = io.CopyN(head, f, 32<<10)
	b := build{ID: hex.EncodeToString(head.Sum(nil))}
	if info, err := f.Stat(); err == nil {
		b.Made = info.ModTime()
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = info.Main.Version
	}
	return b
}

// newerThan goes by versions where both have one, and otherwise by the files' times.
func (b build) newerThan(other build) bool {
	if b.ID == other.ID {
		return false
	}
	if order := semver.Compare(b.Version, other.Version); order != 0 && semver.IsValid(b.Version) && semver.IsValid(other.Version) {
		return order > 0
	}
	return b.Made.After(other.Made)
}
