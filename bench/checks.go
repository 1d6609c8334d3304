package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// project is a small one, with a test run that is mostly starting up and building: the hardest case for a stage.
type project struct {
	name, check string
	install     string // a command, or ""
	deps        []string
	edit        string // a line of shell that changes the code, with %d for a new number
	files       map[string]string
}

var projects = []project{
	{name: "go", check: "go test ./...", edit: "echo 'const N%d = 1' >> price.go", files: map[string]string{
		"go.mod":        "module prices\n\ngo 1.21\n",
		"price.go":      "package prices\n\nimport \"net/http\"\n\nconst OK = http.StatusOK\n",
		"price_test.go": "package prices\n\nimport \"testing\"\n\nfunc TestOK(t *testing.T) {\n\tif OK != 200 {\n\t\tt.Fail()\n\t}\n}\n",
	}},
	{name: "rust", check: "cargo test", edit: "echo 'pub const N%d: u8 = 1;' >> src/lib.rs", files: map[string]string{
		"Cargo.toml":     "[package]\nname = \"prices\"\nedition = \"2021\"\n[dependencies]\nvat = { path = \"vat\" }\n",
		"src/lib.rs":     "#[test]\nfn vat() { assert_eq!(vat::rate1(), \"[1]\"); }\n",
		"vat/Cargo.toml": "[package]\nname = \"vat\"\nedition = \"2021\"\n",
		"vat/src/lib.rs": numbered(3000, "pub fn rate%[1]d() -> String { format!(\"{:?}\", vec![%[1]d]) }\n"),
	}},
	{name: "vitest", check: "npm test", install: "npm install", deps: []string{"node_modules"}, edit: "echo 'export const n%d = 1' >> price.ts", files: map[string]string{
		"package.json":     `{"type": "module", "scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "3.2.4", "vite": "6.3.5"}}`,
		"vitest.config.ts": "export default {}\n",
		"price.ts":         "export const tea: number = 3\n",
		"price.test.ts":    "import { test, expect } from 'vitest'\nimport { tea } from './price'\ntest('tea', () => expect(tea).toBe(3))\n",
	}},
	{name: "jest", check: "npm test", install: "npm install", deps: []string{"node_modules"}, edit: "echo 'exports.n%d = 1' >> price.js", files: map[string]string{
		"package.json":  `{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29.7.0"}}`,
		"vat.js":        numbered(3000, "exports.rate%[1]d = () => [%[1]d].map(n => n)\n"),
		"price.js":      "exports.tea = require('./vat').rate3()[0]\n",
		"price.test.js": "test('tea', () => expect(require('./price').tea).toBe(3))\n",
	}},
}

func numbered(count int, format string) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, format, n)
	}
	return text.String()
}

// checks compares a whole task, from a workspace's third on and with nothing landing, with its check by hand.
func (b *bench) checks() error {
	for _, p := range projects {
		for _, level := range []protocol.Containment{protocol.ContainmentFull, protocol.ContainmentLandlock} {
			if err := b.checkProject(p, level); err != nil {
				return fmt.Errorf("%s at %s: %w", p.name, level, err)
			}
		}
	}
	return nil
}

func (b *bench) checkProject(p project, level protocol.Containment) (err error) {
	s := &stack{bench: b, folder: filepath.Join(b.dir, p.name+"-"+string(level))}
	workspace, byHand := filepath.Join(s.folder, "workspace"), filepath.Join(s.folder, "by-hand")
	if err := b.makeProject(p, workspace, byHand); err != nil {
		return err
	}
	defer func() {
		_, down := output(s.tenon(s.folder, "down"))
		err = errors.Join(err, down)
	}()
	var edits int
	edit := func() string {
		edits++
		return fmt.Sprintf(p.edit, edits)
	}
	task := func() error {
		args := []string{"run", "--json", "--check", p.check}
		for _, dep := range p.deps {
			args = append(args, "--deps", dep)
		}
		cmd := withToolchains(s.tenon(workspace, append(args, "--", "sh", "-c", edit())...))
		cmd.Env = append(cmd.Env, "TENON_CONTAINMENT="+string(level))
		out, _ := cmd.Output() // a task that waits does not exit 0
		var result protocol.Result
		if json.Unmarshal(out, &result) != nil || result.Reason != protocol.ReasonApprovalNeeded || result.Call.Containment != level {
			return fmt.Errorf("the task does not wait for approval: %s", out)
		}
		return nil
	}
	// With the round that compare leaves out, that makes two.
	if err := task(); err != nil {
		return err
	}
	return b.compare(fmt.Sprintf("%s, %s", p.name, level), "ms", side{"Tenon", timed(task)}, side{"By hand", timed(func() error {
		_, err := output(withToolchains(b.command(byHand, "sh", "-c", edit()+" && "+p.check)))
		return err
	})})
}

func (b *bench) makeProject(p project, workspace, byHand string) error {
	p.files[".gitignore"] = "node_modules\ntarget\n"
	for name, text := range p.files {
		path := filepath.Join(workspace, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	if p.install != "" {
		install := b.command(workspace, "sh", "-c", p.install)
		install.Env = nil // an installer needs the user's settings to find its registry
		if _, err := output(install); err != nil {
			return err
		}
	}
	_, err := output(withToolchains(b.command(workspace, "sh", "-c", `git init -q && cp -a . "$0" && cd "$0" && `+p.check+
		` && if [ -e Cargo.lock ]; then cp Cargo.lock "$OLDPWD"; fi`, byHand)))
	return err
}

// withToolchains lets rustup find its toolchains, though the home is not the user's.
func withToolchains(cmd *exec.Cmd) *exec.Cmd {
	home, _ := os.UserHomeDir()
	cmd.Env = append(cmd.Env, "RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")))
	return cmd
}
