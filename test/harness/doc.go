// Package harness runs Tenon's real binaries for the end-to-end tests.
//
// [Start] runs `tenon up` on a new home, and [Split] a NATS server with the six services as separate processes:
//
//	s := harness.Start(t)
//	dir := s.Workspace("shop", map[string]string{"notes.txt": "draft\n"})
//	out := s.Tenon(dir, "run", "--json", "--check", "true", "--", "sh", "-c", "echo done > notes.txt").Want(3)
//	result, err := s.Client("owner").Get(t.Context(), out.Result().Task)
//
// When the test ends, the ledger is exported and audited, every process is stopped, and the test fails if the audit
// does, if a process does not shut down cleanly, or if the race detector reported in one. A failed test prints the end
// of each process's log.
//
// Programs get a private HOME and TMPDIR, a git identity, and PATH with the built tenon in front. Nothing else of the
// test's environment reaches them. TENON_ALLOW_UNCONTAINED is 1, so that tests also run on a host that cannot contain
// commands; a test of that refusal sets it to nothing.
//
// -short skips each test that asks for a binary or calls [Slow], unless its name begins with TestSmoke.
//
// # Scripts
//
// [Scripts] runs each .txtar file in a folder with testscript. A script has its own home, outside $WORK, in
// $TENON_HOME. The first command starts the stack, as it does for a user. Besides testscript's own, the commands are:
//
//	[!] tenon ARG...           run tenon; it must exit 0, or with ! anything else
//	exits CODE PROGRAM ARG...  run a program that must exit with CODE
//	[!] json PATH VALUE...     a field of the JSON on stdout equals VALUE; more pairs may follow
//	[!] json -match PATH RE... the same, with regular expressions
//	capture NAME [PATH]        set $NAME to a field of the JSON on stdout, by default "task"
//	eventually PATH VALUE PROGRAM ARG...
//	                           run a program until that field of its output equals VALUE
//	repo [DIR]                 make DIR, by default this folder, a git repository with all its files committed
//	noaudit                    leave out the export and the audit at the end
//
// A PATH is names and indexes with dots between them, such as checks.0.verdict, and # is the length of a list
// (quote it: 'checks.#'). A string is compared as it is, and anything else as compact JSON. For example:
//
//	exits 3 tenon run --json -- sh -c 'echo done > notes.txt'
//	json reason approval_needed changed.0 notes.txt
//	capture TASK
//	tenon show $TASK
package harness
