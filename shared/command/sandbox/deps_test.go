package sandbox

import (
	"os"
	"testing"
)

func TestAWarmCacheIsNeverChanged(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.Warm = w.tenon + "/warm,with:marks"
		w.write(w.Warm+"/xdg/built", "b")
		const asFilled = `cd "$XDG_CACHE_HOME"; test "$(ls) $(cat built)" = "built b"`
		w.works(asFilled+`; echo x > built; touch new`, asFilled+`; rm -r "$XDG_CACHE_HOME"`, asFilled)
		w.refuses(`cat $TENON/warm*/xdg/built`)
		w.holds(w.Warm+"/xdg/built", "b")
	})
}

func TestADepIsCopiedWhereNoOverlayMounts(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.write(w.live+"/dep/file", "d")
		w.Copies, w.Deps = w.tenon+"/copies", []Bind{{w.live + "/dep", "dep"}}
		w.Argv = []string{"sh", "-ec", `test "$(cat dep/file)" = d; echo x > dep/file; rm -r dep`}
		for range 2 {
			if res, err := w.attempt(w.Context(), w.level, w.Spec, false); err != nil || res.ExitCode != 0 {
				w.Errorf("got %+v, %v", res, err)
			}
		}
		w.holds(w.live+"/dep/file", "d")
	})
}

func TestACommandCannotTurnTheReturnOfACopyOnOtherFiles(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.write(w.live+"/gen/file", "g")
		w.Copies, w.Deps = w.tenon+"/copies", []Bind{{w.live + "/gen/file", "gen/file"}}
		w.works(`rm -r gen; ln -s $OUT gen`)
		w.holds(w.out+"/file", "secret")
	})
}

func TestALentFolderIsReadOnlyAndOpensNothingBesideIt(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.write(w.live+"/.git/objects/a", "o")
		w.write(w.live+"/.git/config", "secret")
		must(w, os.Symlink(w.live+"/.git/objects", w.Dir+"/lent"))
		w.Lent = []Bind{{w.live + "/.git/objects", "lent"}}
		w.works(`test "$(cat lent/a)" = o`)
		w.refuses(`echo x > lent/a`, `cat lent/../config`, `cat $LIVE/.git/config`)
	})
}
