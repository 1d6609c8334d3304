package restore

import (
	"bufio"
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/journal"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/checkpoint"
)

// commitBytes is where lines are cut into commits. Reading one event means fetching its whole commit.
const commitBytes = 64 << 10

const maxNote = 64 << 10

// verify holds the lines against the export's own checkpoint, so that a cut or altered copy is never loaded.
func verify(dir string) error {
	key, err := readFile(filepath.Join(dir, "ledger.pub"), maxNote)
	if err != nil {
		return err
	}
	signed, err := readFile(filepath.Join(dir, "checkpoint"), maxNote)
	if err != nil {
		return err
	}
	size, root, err := checkpoint.Verify(signed, strings.TrimSpace(string(key)))
	if err != nil {
		return fmt.Errorf("the export's checkpoint is not valid (%w); `tenon audit` says more", err)
	}
	var lines checkpoint.Frontier
	if err := eachLine(dir, func(line []byte) error { lines.Append(line); return nil }); err != nil {
		return err
	}
	if size == 0 || lines.Size != size || lines.Root() != root {
		return fmt.Errorf("the export's %d events are not the %d that its checkpoint signs; `tenon audit` says more", lines.Size, size)
	}
	return nil
}

// eachCommit cuts the same export in the same places every time.
func eachCommit(dir string, each func(number uint64, commit []byte) error) error {
	var commit []byte
	number := uint64(1)
	err := eachLine(dir, func(line []byte) error {
		if len(commit) > 0 && len(commit)+len(line) >= commitBytes {
			if err := each(number, commit); err != nil {
				return err
			}
			number, commit = number+1, commit[:0]
		}
		commit = append(append(commit, line...), '\n')
		return nil
	})
	if err != nil {
		return err
	}
	return each(number, commit)
}

func eachLine(dir string, each func(line []byte) error) error {
	file, err := openFile(filepath.Join(dir, "ledger.jsonl"))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, journal.MaxCommit)
	for lines.Scan() {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if err := each(lines.Bytes()); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read %s: %w", file.Name(), err)
	}
	return nil
}
