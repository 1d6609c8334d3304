package harness

import "testing"

// This is what -short keeps of the end-to-end tests. The harness audits the ledger afterwards.
func TestSmokeOnlyACheckedChangeLands(t *testing.T) {
	s := Start(t)
	dir := s.Workspace("shop", map[string]string{"notes.txt": "draft\n"})
	s.Repo(dir)
	for _, c := range []struct {
		agent, notes string
		exit         int
	}{
		{"echo wrong > notes.txt", "draft\n", 5},
		{"echo done > notes.txt", "done\n", 0},
	} {
		s.Tenon(dir, "run", "--accept", "auto", "--check", "grep -q done notes.txt", "--", "sh", "-c", c.agent).Want(c.exit)
		if got := ReadFiles(t, dir)["notes.txt"]; got != c.notes {
			t.Errorf("after %s, the notes are %q", c.agent, got)
		}
	}
}
