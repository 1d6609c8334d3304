//go:build toolchains

package sandbox

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestToolchainGo(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.useHostToolchains()
		w.write(w.Dir+"/go.mod", "module m\ngo 1.21\n")
		w.write(w.Dir+"/m_test.go", "package m\nimport \"testing\"\nfunc TestM(t *testing.T) { t.TempDir() }\n")
		if out := w.works(`go test -x ./...`); !strings.Contains(out, "/compile ") {
			w.Errorf("the first run compiled nothing: %s", out)
		}
		// The test itself may run again, since its temporary folder can have a new name.
		if out := w.works(`go test -x ./...`); strings.Contains(out, "/compile ") {
			w.Errorf("the second run was cold: %s", out)
		}
		w.stageHolds("go.mod m_test.go src")
	})
}

func TestToolchainNode(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.useHostToolchains()
		w.write(w.live+"/node_modules/m/index.js", "module.exports = 'hello'")
		w.write(w.Dir+"/package.json", `{"scripts": {"test": "node --test a.test.js"}}`)
		w.write(w.Dir+"/a.test.js", `const word = require('m')
			require('node:test')('own server', async () => {
				const server = require('node:http').createServer((_, res) => res.end(word))
				await new Promise(done => server.listen(0, done))
				const reply = await fetch('http://localhost:' + server.address().port)
				require('node:assert').equal(await reply.text(), 'hello')
				server.close(); server.closeAllConnections()
			})`)
		w.hints(`npm test`, "--deps node_modules")
		w.Deps = []Bind{{w.live + "/node_modules", "node_modules"}}
		w.works(`npm test`, `test -d "$npm_config_cache"; npm test`)
		w.stageHolds("a.test.js package.json src")
	})
}

func TestToolchainPython(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.useHostToolchains()
		w.write(w.Dir+"/m.py", "N = 1\n")
		w.write(w.Dir+"/test_m.py", `import m, shutil, socket, tempfile, unittest
class T(unittest.TestCase):
    def test(self):
        shutil.copy2("m.py", tempfile.mkdtemp())
        with socket.create_server(("127.0.0.1", 0)) as s, socket.create_connection(s.getsockname()) as c:
            self.assertEqual(m.N, 1)
`)
		w.works(`touch -d @1 m.py; python3 -m unittest`, `python3 -m unittest`)
		// The same size and time must not bring back the old code.
		w.refuses(`echo "N = 2" > m.py; touch -d @1 m.py; python3 -m unittest`)
		w.stageHolds("m.py src test_m.py")

		venv := exec.Command("python3", "-m", "venv", "--without-pip", w.user+"/venv")
		venv.Env = w.Environ
		must(w, venv.Run())
		w.Environ = []string{"PATH=" + w.user + "/venv/bin:/usr/bin:/bin", "HOME=" + os.Getenv("HOME")}
		w.works(`python -c 'import sys, ssl; assert sys.prefix.endswith("/venv")'`)
	})
}
