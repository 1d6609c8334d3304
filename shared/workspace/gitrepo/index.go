package gitrepo

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Index is git's list of tracked files.
type Index struct {
	Entries []Entry   // in the byte order of their paths
	Written time.Time // git trusts the Stat of no entry that is as new as this
}

// Entry is one tracked file, or one side of a conflict.
type Entry struct {
	Path  string
	Mode  uint32
	ID    string
	Flags Flags
	Stat  Stat
}

// ModeSubmodule is the Mode of an entry that names another repository's commit.
const ModeSubmodule = 0o160000

// Flags hold an entry's flags in the low half, and its extended flags in the high half.
type Flags uint32

// The flags of an entry.
const (
	FlagConflict        Flags = 3 << 12
	FlagAssumeUnchanged Flags = 1 << 15
	FlagIntentToAdd     Flags = 1 << 29
	FlagSkipWorktree    Flags = 1 << 30

	flagExtended Flags = 1 << 14
	knownFlags         = FlagConflict | FlagAssumeUnchanged | FlagIntentToAdd | FlagSkipWorktree
)

// Stat is how a file looked when git last found it equal to its entry. While it looks so, git does not read it.
type Stat struct {
	Ctime, Mtime            Time
	Device, Inode, UID, GID uint32
	Size                    uint32
}

// Time is a time as an index holds it.
type Time struct{ Seconds, Nanoseconds uint32 }

// TimeOf converts nanoseconds since the epoch.
func TimeOf(nanoseconds int64) Time {
	return Time{uint32(nanoseconds / 1e9), uint32(nanoseconds % 1e9)}
}

// Time converts t.
func (t Time) Time() time.Time { return time.Unix(int64(t.Seconds), int64(t.Nanoseconds)) }

// StatOf returns what git would note of a file.
func StatOf(st *unix.Stat_t) Stat {
	return Stat{
		Ctime: TimeOf(st.Ctim.Nano()), Mtime: TimeOf(st.Mtim.Nano()),
		Device: uint32(st.Dev), Inode: uint32(st.Ino), UID: st.Uid, GID: st.Gid, Size: uint32(st.Size),
	}
}

// Index asks git for the entries below prefix, which it leaves off their paths. Git reads every form of index:
// split, sparse or compressed.
func (r Repo) Index(ctx context.Context, prefix string) (index Index, err error) {
	if info, err := os.Stat(filepath.Join(r.GitDir, "index")); err == nil {
		index.Written = info.ModTime()
	}
	out, err := r.Run(ctx, nil, "ls-files", "-z", "--stage", "--debug", "--", ":(literal)./"+prefix)
	if err != nil {
		return Index{}, err
	}
	for rest := string(out); rest != ""; {
		var entry Entry
		if entry, rest, err = parseEntry(rest); err != nil {
			return Index{}, fmt.Errorf("cannot read the index of %q: %w", r.Top, err)
		}
		if path, below := strings.CutPrefix(entry.Path, prefix); below {
			entry.Path, entry.ID = strings.Clone(path), strings.Clone(entry.ID) // or they would keep all the output alive
			index.Entries = append(index.Entries, entry)
		}
	}
	return index, nil
}

// parseEntry reads "MODE ID STAGE\tPATH\x00", and the indented lines of "name: value" pairs that follow.
func parseEntry(text string) (entry Entry, rest string, err error) {
	line, rest, _ := strings.Cut(text, "\x00")
	about, path, _ := strings.Cut(line, "\t")
	fields := strings.Fields(about)
	if len(fields) != 3 || path == "" {
		return Entry{}, "", fmt.Errorf("git listed %.200q", line)
	}
	entry = Entry{Path: path, Mode: number(fields[0], 8), ID: fields[1]}
	for strings.HasPrefix(rest, " ") {
		line, rest, _ = strings.Cut(rest, "\n")
		for pair := range strings.SplitSeq(line, "\t") {
			name, value, _ := strings.Cut(strings.TrimSpace(pair), ": ")
			entry.set(name, value)
		}
	}
	return entry, rest, nil
}

func (e *Entry) set(name, value string) {
	seconds, nanoseconds, _ := strings.Cut(value, ":")
	switch name {
	case "ctime":
		e.Stat.Ctime = Time{number(seconds, 10), number(nanoseconds, 10)}
	case "mtime":
		e.Stat.Mtime = Time{number(seconds, 10), number(nanoseconds, 10)}
	case "ino":
		e.Stat.Inode = number(value, 10)
	case "size":
		e.Stat.Size = number(value, 10)
	case "flags":
		e.Flags = Flags(number(value, 16)) & knownFlags
	}
}

// number gives 0 for what it cannot read, which makes git look at the file. Some versions print a large one as negative.
func number(text string, base int) uint32 {
	n, _ := strconv.ParseInt(text, base, 64)
	return uint32(n)
}

// EncodeIndex returns an index file of version 3, as gitformat-index(5) describes it.
func EncodeIndex(entries []Entry, config Config) ([]byte, error) {
	const version = 3
	order := binary.BigEndian
	data := append(make([]byte, 0, 128*len(entries)), "DIRC"...)
	data = order.AppendUint32(order.AppendUint32(data, version), uint32(len(entries)))
	for _, e := range entries {
		start, st := len(data), e.Stat
		for _, field := range []uint32{
			st.Ctime.Seconds, st.Ctime.Nanoseconds, st.Mtime.Seconds, st.Mtime.Nanoseconds,
			st.Device, st.Inode, e.Mode, st.UID, st.GID, st.Size,
		} {
			data = order.AppendUint32(data, field)
		}
		var err error
		if data, err = hex.AppendDecode(data, []byte(e.ID)); err != nil {
			return nil, fmt.Errorf("the index entry of %q: %w", e.Path, err)
		}
		flags := e.Flags | Flags(min(len(e.Path), longName))
		if extended := uint16(flags >> 16); extended != 0 {
			data = order.AppendUint16(order.AppendUint16(data, uint16(flags|flagExtended)), extended)
		} else {
			data = order.AppendUint16(data, uint16(flags))
		}
		data = append(data, e.Path...)
		data = append(data, make([]byte, 8-(len(data)-start)%8)...)
	}
	sum := config.newHash()
	sum.Write(data)
	return sum.Sum(data), nil
}
