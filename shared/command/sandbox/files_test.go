package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOwnFoldersAreWritable(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.HomeFiles = map[string][]byte{".tool/config": []byte("seeded")}
		w.HomeEnv = map[string]string{"CONFIG": ".tool/config"}
		w.works(
			`echo b > src/b; mkdir d; mv src/b d; ln d/b c; ln -s c l; sed -i s/b/c/ d/b; cp -a d e; tar cf x.tar d l; tar xf x.tar -C e`,
			`chmod 741 c; touch -d @86400 c; touch -h l; chown "$(id -u)" c; test "$(stat -c %a.%Y c)" = 741.86400`,
			`test "$(cat "$CONFIG")" = seeded; mkdir -p ~/ro/d; chmod 500 ~/ro; touch ~/h "$TMPDIR/t"; mkdir "$XDG_CACHE_HOME"`,
			`test ! -e ~/h; test ! -e "$TMPDIR/t"; test -d "$XDG_CACHE_HOME"`,
			`echo >/dev/null; echo >/dev/stderr; head -c1 /dev/urandom; test -z "$(cat)"; cat /proc/self/status`,
			`git init -q; git add c; git commit -qm one`,
		)
		w.holds(w.Dir+"/d/b", "c\n")
		if left, _ := os.ReadDir(w.Scratch); len(left) > 0 {
			w.Errorf("left behind: %v", left)
		}
		if w.level == full {
			w.works(`test "$PWD $HOME" = "$LIVE /sandbox/home"; test -e /sandbox/work/d/b; touch /tmp/t /dev/shm/s; exec 3<>/dev/ptmx`)
		}
	})
}

func TestNothingOutsideCanBeChanged(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.Read = append(w.Read, w.out, w.live)
		before, err := os.Stat(w.out + "/file")
		must(w, err)
		w.works(`cat $OUT/file; ln -s $OUT/file l; ln -s $OUT d`, `echo x > $LIVE/src/a || true`)
		w.refuses(`echo x > $OUT/file`, `touch $OUT/new`, `rm $OUT/file`, `mv $OUT/file .`,
			`truncate -s0 $OUT/file`, `ln $OUT/file hard`, `echo x > l`, `echo x > d/new`, `chmod 600 l`, `chmod 600 d/file`,
			`chmod 600 $OUT/file`, `chmod 700 $OUT`, `touch -c -d @1 $OUT/file`, `chown "$(id -u)" $OUT/file`,
			`chmod 600 /proc/self/fd/3 3<$OUT/file`, `$ACTOR act fchmod $OUT/file`, `$ACTOR act xattr $OUT/file`)
		after, err := os.Stat(w.out + "/file")
		must(w, err)
		if after.Mode() != before.Mode() || !after.ModTime().Equal(before.ModTime()) {
			w.Errorf("mode and time are now %v, %v", after.Mode(), after.ModTime())
		}
		w.holds(w.out+"/file", "secret")
		w.holds(w.live+"/src/a", "a")
		w.works(`$ACTOR act fchmod src/a`)
	})
}

func TestOnlyGrantedPathsAreReadable(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.write(w.live+"/src/old", "secret")
		w.refuses(`cat $OUT/file`, `cat $USERS/.ssh/id`, `ls $USERS`, `cat $TENON/owner.nk`, `cat ../owner.nk`,
			`cat $LIVE/src/old`, `ln -s $OUT/file l; cat l`)
		w.hints(`cat $OUT/file`, "--read "+w.out+"/file")
		must(w, os.Symlink("outside", w.root+"/link"))
		w.Read = append(w.Read, w.root+"/link/file", w.root+"/missing")
		w.works(`cat $OUT/../link/file $OUT/file l`)
	})
}

func TestHiddenPathsStayHiddenBeneathReadableOnes(t *testing.T) {
	atBothLevels(t, func(w *world) {
		must(w, os.Symlink(w.tenon, w.root+"/link"))
		w.Hide[0] = w.root + "/link"
		w.Read = append(w.Read, w.root, w.tenon+"/owner.nk", w.live+"/.env")
		w.Environ = []string{"PATH=/usr/bin:/bin:" + w.tenon, "HOME=" + w.user}
		w.works(`cat $OUT/file; echo b > src/b; cat src/b`)
		w.refuses(`cat $TENON/owner.nk`, `ls $TENON | grep owner`, `cat $OUT/../link/owner.nk`, `cat $LIVE/.env`, `cat $USERS/.ssh/id`)
	})
}

func TestAnIgnoredLinkDoesNotHideItsTarget(t *testing.T) {
	atBothLevels(t, func(w *world) {
		must(w, os.Symlink(w.out+"/file", w.live+"/result"))
		w.Read, w.Hide = append(w.Read, w.out), append(w.Hide, w.live+"/result")
		w.works(`cat $OUT/file`)
	})
}

func TestHomeIsKnownBeforehand(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.RunID = NewRunID()
		w.works(`test "$HOME" = ` + w.Home(w.Spec))
	})
}

func TestDepsCanBeWrittenAndLeaveNoTrace(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.write(w.live+"/node_modules/m/index.js", "m")
		w.write(w.live+"/gen/deep/file", "g")
		w.hints(`cat node_modules/m/index.js`, "--deps node_modules.")
		w.hints(`echo "Error: Cannot find module 'm'"; exit 1`, "--deps node_modules.")
		w.Hide = append(w.Hide, w.live+"/node_modules", w.live+"/gen")
		for _, rel := range []string{"node_modules", "gen/deep/file", "missing"} {
			w.Deps = append(w.Deps, Bind{filepath.Join(w.live, rel), rel})
		}
		w.Copies = w.tenon + "/copies"
		const asInstalled = `test "$(cat node_modules/m/index.js gen/deep/file; ls node_modules; stat -c %a gen/deep/file)" = "mgm
755"`
		w.works(asInstalled, `echo x > node_modules/m/index.js; touch node_modules/new; chmod 600 gen/deep/file`,
			asInstalled, `rm -r node_modules/m; mkdir -p node_modules/locked/d; chmod 0 node_modules/locked`, asInstalled)
		w.holds(w.live+"/node_modules/m/index.js", "m")
		if left, _ := os.ReadDir(w.Dir); len(left) != 1 {
			w.Errorf("the stage holds %v", left)
		}
	})
}

func TestAVirtualEnvironmentBringsItsPythonAndNothingElse(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.write(w.user+"/pythons/3.13.1/lib/python3.13/os.py", "")
		w.write(w.user+"/pythons/3.13.1/bin/python3.13", "#!/bin/sh\ncat "+w.user+"/pythons/3.13.1/lib/python3.13/os.py")
		w.write(w.user+"/tools/bin/deploy", "#!/bin/sh\necho secret")
		must(w, os.Symlink("3.13.1", w.user+"/pythons/3.13"))
		for venv, python := range map[string]string{".venv": "/pythons/3.13/bin/python3.13", "planted": "/tools/bin/deploy"} {
			w.write(filepath.Join(w.live, venv, "pyvenv.cfg"), "")
			w.write(filepath.Join(w.live, venv, "bin/activate"), "")
			must(w, os.Symlink(w.user+python, filepath.Join(w.live, venv, "bin/python")))
			w.Hide, w.Deps = append(w.Hide, filepath.Join(w.live, venv)), append(w.Deps, Bind{filepath.Join(w.live, venv), venv})
		}
		w.works(`.venv/bin/python`)
		w.refuses(`cat planted/bin/python`, `cat $USERS/tools/bin/deploy`)
	})
}

func TestLinksCannotWidenDeps(t *testing.T) {
	atBothLevels(t, func(w *world) {
		for _, dir := range []string{w.live, w.Dir} { // as an accepted change would leave it
			must(w, os.Symlink(w.user, dir+"/vendor"))
		}
		must(w, os.Symlink(w.tenon, w.live+"/ignored"))
		for _, rel := range []string{"vendor", "vendor/.ssh", "ignored"} {
			w.Deps = []Bind{{filepath.Join(w.live, rel), rel}}
			w.refuses(`cat vendor/.ssh/id`, `cat $USERS/.ssh/id`, `cat ignored/owner.nk`, `cat $TENON/owner.nk`)
		}
	})
}

func TestLiveWorkspace(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.write(w.live+"/.git/config", "config")
		w.write(w.live+"/keys/key", "secret")
		w.Dir, w.Live, w.Hide = w.live, true, append(w.Hide, w.live+"/keys")
		w.works(`test $PWD = $LIVE; echo b >> src/a; echo n > new; echo n >> new; cat .git/config`)
		w.refuses(`cat .env`, `cat keys/key`, `chmod 777 .env`, `ln .env src/l; cat src/l`, `$ACTOR act rename keys src/keys`)
		w.holds(w.live+"/src/a", "ab\n")
		w.holds(w.live+"/new", "n\nn\n")
		if w.level == full {
			w.refuses(`echo x > .git/config`, `mkdir .git/hooks`, `mv .git old`, `echo x > .env`, `rm .env`)
		}
	})
}

func TestEnvironmentHoldsOnlyWhatWasGranted(t *testing.T) {
	t.Setenv("WORKERS_OWN", "secret")
	atBothLevels(t, func(w *world) {
		w.Environ = append(w.Environ, "TOKEN=secret", "REGION=a b\xff=c")
		w.Grant = []string{"REGION", "HOME"}
		out := w.works(`env; cat /proc/$PPID/environ || true`)
		if strings.Contains(out, "secret") || !strings.Contains(out, "REGION=a b\xff=c\n") || strings.Contains(out, "HOME="+w.user+"\n") {
			w.Errorf("the environment is:\n%s", out)
		}
		w.hints(`set -u; echo $TOKEN`, "--env TOKEN")
	})
}

func TestPathEntriesOpenNothingElse(t *testing.T) {
	atBothLevels(t, func(w *world) {
		for _, name := range []string{".cargo/credentials.toml", ".local/share/keyring", "project/notes", "project/bin/other"} {
			w.write(filepath.Join(w.user, name), "secret")
		}
		for _, name := range []string{"bin/one", ".local/bin/two", ".cargo/bin/cargo", "project/bin/three", ".local/lib/python3.12/os.py"} {
			w.write(filepath.Join(w.user, name), "#!/bin/sh\n")
		}
		node := w.user + "/.nvm/versions/node/v22"
		w.write(node+"/include/node/node.h", "")
		w.write(node+"/bin/four", "#!/bin/sh\ncat "+node+"/include/node/node.h")
		must(w, os.Symlink("../project/bin/three", w.user+"/bin/three"))
		must(w, os.Symlink(node+"/bin/four", w.user+"/bin/four"))
		w.Environ[0] = strings.ReplaceAll("PATH=~/bin:~/.local/bin:~/.cargo/bin:~:/:.:/usr/bin:/bin", "~", w.user)
		w.works(`one; two; cargo; three; four`, `sh -lc one`)
		w.refuses(`cat $USERS/.cargo/credentials.toml`, `cat $USERS/.local/share/keyring`, `cat $USERS/project/notes`,
			`cat $USERS/project/bin/other`, `cat $USERS/.ssh/id`, `cat $OUT/file`, `touch $USERS/bin/new`)
	})
}
